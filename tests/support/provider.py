"""A real OpenID Connect provider on loopback: Glewlwyd, with its own sign-in page."""

import secrets
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.processes import free_port, wait_for
from tests.support.servers import listening, missing, running

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
PASSWORD = secrets.token_hex(8)
# Each user's address, and whether it is verified.
USERS = {
    "admin1": ("admin1@team.example", "yes"),
    "member1": ("member1@team.example", "yes"),
    "member2": ("member2@team.example", "yes"),
    "unverified": ("admin1@team.example", "no"),
}
CONFIG = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/webapp/"
log_mode="console"
log_level="WARNING"
cookie_secure=0
session_key="PROVIDER_SESSION"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
database={{ type="sqlite3" path="{folder}/provider.db" }}
static_files_mime_types=({{ extension=".html" mime_type="text/html" }}, {{ extension=".css" mime_type="text/css" }},
  {{ extension=".js" mime_type="application/javascript" }}, {{ extension=".json" mime_type="application/json" }})
"""


@contextmanager
def provider(folder, site):
    """Gives the variables that make the dashboard at `site` sign in with it."""
    program, port = shutil.which("glewlwyd") or missing("Glewlwyd"), free_port()
    url, secret = f"http://127.0.0.1:{port}", secrets.token_hex(16)
    with closing(sqlite3.connect(folder / "provider.db")) as store:
        store.executescript(SCHEMA.read_text())
    shutil.copytree("/usr/share/glewlwyd/webapp", folder / "webapp", ignore=shutil.ignore_patterns("config.json"))
    shutil.copy("/usr/share/glewlwyd/templates/config.json", folder / "webapp")
    (folder / "provider.conf").write_text(CONFIG.format(port=port, url=url, folder=folder))
    with running([program, f"--config-file={folder / 'provider.conf'}"], folder / "provider.log") as process:
        wait_for(lambda: listening(port) or process.poll() is not None)
        assert process.poll() is None, (folder / "provider.log").read_text()
        _set_up(url, site, secret)
        values = {"ISSUER": f"{url}/api/oidc", "CLIENT_ID": "steerboard", "CLIENT_SECRET": secret}
        yield {f"STEERBOARD_OIDC_{name}": value for name, value in values.items()}


def _set_up(url, site, secret):
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    verified = {"name": "email_verified", "user-property": "user-code", "type": "boolean", "mandatory": True}
    plugin = {
        "iss": f"{url}/api/oidc",
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
        "cert": key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode(),
        "auth-type-code-enabled": True,
        "auth-type-id-token-enabled": True,
        "pkce-allowed": True,
        "pkce-required": True,
        "jwks-show": True,
        "subject-type": "public",
        "name-claim": "mandatory",
        "email-claim": "mandatory",
        "claims": [verified | {"boolean-value-true": "yes", "boolean-value-false": "no"}],
    }
    client = {"client_id": "steerboard", "confidential": True, "password": secret, "authorization_type": ["code"]}
    client |= {"redirect_uri": [f"{site}/signed-in"], "token_endpoint_auth_method": ["client_secret_basic"]}
    with httpx.Client(base_url=f"{url}/api", trust_env=False) as admin:

        def post(path, body):
            assert (reply := admin.post(path, json=body)).is_success, reply.text

        post("/auth/", {"username": "admin", "password": "password"})  # A new database's.
        post("/mod/plugin/", {"module": "oidc", "name": "oidc", "display_name": "OIDC", "parameters": plugin})
        post("/client/", client)
        for scope in ("profile", "email"):
            post("/scope/", {"name": scope, "password_required": True})
        for name, (email, is_verified) in USERS.items():
            user = {"username": name, "name": name, "email": email, "password": PASSWORD, "user-code": is_verified}
            post("/user/", user | {"scope": ["openid", "profile", "email", "g_profile"]})
            _consent(url, name)


def _consent(url, name):
    """Grant the dashboard's scopes as this user, so that signing in shows no consent form."""
    with httpx.Client(base_url=f"{url}/api", trust_env=False) as user:
        user.post("/auth/", json={"username": name, "password": PASSWORD}).raise_for_status()
        user.put("/auth/grant/steerboard", json={"scope": "openid profile email"}).raise_for_status()

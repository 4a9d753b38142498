"""Real PostgreSQL, FTP and Ray servers on loopback, each in a folder of its own."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from huggingface_hub.constants import HF_HOME

from tests.support.processes import free_port, wait_for

RAY_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI has no {what}")
    pytest.skip(f"there is no {what} here")


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextmanager
def running(command, log, **options):
    with log.open("a") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    import psycopg

    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    initdb = next(filter(None, found), None) or missing("PostgreSQL")
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        if user:
            shutil.chown(folder, "postgres")
        setup = [initdb, "-D", folder / "data", "-U", "tester", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(setup, check=True, capture_output=True, cwd=folder, **user)
        serve = [Path(initdb).with_name("postgres"), "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        url = f"postgresql://tester:hidden-word@127.0.0.1:{port}"

        def connect():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(f"{url}/postgres", autocommit=True)

        def new_database():
            admin.execute(f"CREATE DATABASE {(database := 'test_' + secrets.token_hex(4))}")
            return f"{url}/{database}"

        with running(serve, folder / "log", cwd=folder, **user) as process:
            with wait_for(connect) as admin:
                yield new_database
            process.send_signal(2)  # A kill would leave its shared memory behind.
            process.wait(30)


@contextmanager
def ftp(folder):
    port = free_port()
    command = [sys.executable, "-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-w", "-d", folder]
    with running([*command, "-u", "tester", "-P", "hidden-word"], folder / "log"):
        wait_for(lambda: listening(port))
        yield f"ftp://tester:hidden-word@127.0.0.1:{port}"


class RayCluster:
    """A head and a second node, of one core each."""

    def __init__(self, log):
        self.log, self._size = log, 1
        self.ports, self.token, self.process = [free_port() for _ in range(3)], secrets.token_hex(16), None
        self.gcs, self.address = f"127.0.0.1:{self.ports[0]}", f"http://127.0.0.1:{self.ports[1]}"

    def add_node(self, gpus=0):
        """Ray does not check that the GPUs exist."""
        self._tell(gpus, +1)

    def kill_node(self):
        self._tell("kill", -1)

    def nodes(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        with suppress(httpx.HTTPError, ValueError, KeyError):
            return [node for node in self._get("/api/v0/nodes")["data"]["result"]["result"] if node["state"] == "ALIVE"]
        return []

    def jobs(self, run):
        return [job for job in self._get("/api/jobs/") if job["metadata"].get("steerboard_run") == run]

    def _get(self, path):
        return httpx.get(self.address + path, headers={"Authorization": f"Bearer {self.token}"}, trust_env=False).json()

    def _tell(self, line, change):
        print(line, file=self.process.stdin, flush=True)
        self._size += change
        wait_for(lambda: len(self.nodes()) == self._size)


@contextmanager
def ray_cluster():
    # A short path, since Ray puts Unix sockets under it.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as name:
        folder, cluster = Path(name), RayCluster(Path(name) / "log")
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("STEERBOARD")} | {
            **RAY_ON_LOOPBACK,
            "HOME": str(folder),
            "XDG_DATA_HOME": str(folder),
            "RAY_TMPDIR": str(folder),
            "HF_HOME": HF_HOME,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": cluster.token,
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_failure_threshold": "3",
        }
        command = [sys.executable, "-P", Path(__file__).with_name("ray_nodes.py"), *cluster.ports]
        with running(command, cluster.log, env=environment, stdin=subprocess.PIPE, text=True) as cluster.process:
            cluster.add_node()
            yield cluster


@contextmanager
def nginx(location, folder):
    """Runs nginx with this location block, and yields its URL."""
    program, port = shutil.which("nginx") or shutil.which("/usr/sbin/nginx") or missing("nginx"), free_port()
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{port};\n{location} }} }}"
    )
    with running([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder / "nginx.log") as process:
        wait_for(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
        assert process.poll() is None, (folder / "nginx.log").read_text()
        yield f"http://127.0.0.1:{port}"

"""The deployment mode and its limits: one person, strangers in a demo, or a team. See docs/hosting.md."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from steerboard.core import settings
from steerboard.core.errors import InputError, describe
from steerboard.core.settings import environment

Mode = Literal["personal", "demo", "team"]
DEMO, NO_SIGN_IN = "STEERBOARD_DEMO", "STEERBOARD_NO_SIGN_IN"


class Limits(BaseModel):
    """What one visitor may use. The defaults are a demo's."""

    model_config = ConfigDict(extra="forbid")

    answer_tokens: PositiveInt = Field(512, title="Tokens in an answer")
    run_items: PositiveInt = Field(200, title="Answers, reviews or documents in a run")
    run_characters: PositiveInt = Field(100_000, title="Characters of text in a run")
    run_votes: PositiveInt = Field(50_000, title="Votes in a leaderboard")
    run_trials: PositiveInt = Field(3, title="Trials in a method's run, at the Quick size")
    run_minutes: PositiveInt = Field(10, title="Minutes that a run may take")
    upload_mb: PositiveInt = Field(5, title="MB of files in a run")
    live_runs: PositiveInt = Field(3, title="Runs under way at once")
    requests_a_minute: PositiveInt = Field(300, title="Page views and API calls a minute")
    runs_a_minute: PositiveInt = Field(20, title="Runs, reports and calls to a model a minute")
    long_runs_an_hour: PositiveInt = Field(20, title="Long runs an hour")
    tokens_an_hour: PositiveInt = Field(150_000, title="Tokens an hour")
    upload_mb_an_hour: PositiveInt = Field(50, title="MB uploaded an hour")
    worker_mb: PositiveInt = Field(6_000, title="MB of memory for a long run")
    days_kept: PositiveInt = Field(7, title="Days that a result is kept")
    # These have no title, since they are not one visitor's.
    network_share: PositiveInt = 10  # How many visitors' allowances one address has.
    network_long_runs: PositiveInt = 4  # Under way or waiting, from one address.
    everyones_share: PositiveInt = 30
    everyones_live_runs: PositiveInt = 32
    everyones_long_runs: PositiveInt = 10


# A team's members may ask for as much as the product takes, but not without end.
TEAM_LIMITS = {"live_runs": 10, "requests_a_minute": 3_000, "runs_a_minute": 600, "long_runs_an_hour": 200}
TEAM_LIMITS |= {"tokens_an_hour": 20_000_000}


class Provider(BaseModel):
    """The OpenID Connect provider that a team signs in with."""

    issuer: str
    client_id: str
    client_secret: str = Field(repr=False)


def mode() -> Mode:
    demo, team = environment().demo, bool(environment().oidc_issuer)
    if demo and team:
        raise InputError("A demo has no sign-in. Leave out either --demo or STEERBOARD_OIDC_ISSUER.")
    return "demo" if demo else "team" if team else "personal"


def limits() -> Limits:
    given = {name: value for name, _, value in (pair.partition("=") for pair in environment().limits)}
    try:
        return Limits.model_validate((TEAM_LIMITS if mode() == "team" else {}) | given)
    except ValidationError as error:
        raise InputError(f"STEERBOARD_LIMITS must read like days_kept=3,upload_mb=2. {describe(error)}") from None


def provider() -> Provider:
    values = {name: getattr(environment(), f"oidc_{name}") for name in Provider.model_fields}
    if lacking := [name for name, value in values.items() if not value]:
        raise InputError(f"Sign-in needs STEERBOARD_OIDC_{lacking[0].upper()}.")
    issuer = urlsplit(values["issuer"])
    if issuer.scheme != "https" and (issuer.scheme != "http" or issuer.hostname not in settings.LOOPBACK):
        raise InputError("STEERBOARD_OIDC_ISSUER must begin with https://, unless the provider is on this machine.")
    return Provider(**values)


def is_admin(subject: str, email: str | None) -> bool:
    return _is_listed(environment().admins, subject, email)


def is_member(subject: str, email: str | None) -> bool:
    """Whether this person is listed. A provider such as Google signs in anyone, so that alone is not enough."""
    return "*" in environment().members or _is_listed(environment().members, subject, email) or is_admin(subject, email)


def is_for_others() -> bool:
    return mode() != "personal" or environment().no_sign_in


def check(host: str = "127.0.0.1") -> None:
    """Refuse to listen on `host` with settings that are unusable or unsafe."""
    if mode() != "personal":
        limits()
    if mode() == "team" and provider() and not (environment().members or environment().admins):
        raise InputError(
            "Nobody could sign in. List people in STEERBOARD_MEMBERS, or set it to * to admit all of the provider's."
        )
    if host not in settings.LOOPBACK and not is_for_others():
        raise InputError(
            f"Anyone who can reach {host} could read every result and add models. Set up sign-in with "
            "STEERBOARD_OIDC_ISSUER, or pass --demo, or pass --no-sign-in if something else keeps strangers out."
        )


def _is_listed(entries: list[str], subject: str, email: str | None) -> bool:
    """Whether a person is in a list of the provider's ids, verified addresses and domains such as @example.org."""
    addresses = {email.lower(), "@" + email.lower().rpartition("@")[2]} if email else set()
    return any(entry.lower() in addresses if "@" in entry else entry == subject for entry in entries)

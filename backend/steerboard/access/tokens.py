"""Signing in: a browser's cookie and a script's key are both tokens."""

import hashlib
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from steerboard.access import visitors
from steerboard.access.visitors import HOST, Visitor
from steerboard.core import hosting
from steerboard.core.errors import ForbiddenError, InputError, NotFoundError, SignInError
from steerboard.store import tokens as stored
from steerboard.store.database import plain

SIGN_IN_COOKIE, DEMO_COOKIE = "steerboard_sign_in", "steerboard_visitor"
PREFIX = "steerboard_"
SIGN_IN_HOURS, USUAL_DAYS, MOST_DAYS = 12, 90, 365
MOST_TOKENS, NAME_CHARACTERS = 20, 80


class Person(BaseModel):
    issuer: str
    subject: str
    name: str
    email: str | None  # Only if the provider has verified it.


class Token(BaseModel):
    id: str
    name: str
    owner: str | None  # None is the host.
    created: float
    expires: float


def identify(cookies: Mapping[str, str], authorization: str = "", address: str | None = None) -> Visitor:
    if (mode := hosting.mode()) == "personal":
        return HOST
    scheme, _, key = authorization.partition(" ")
    # OpenAI's clients must send some key, and a demo needs none.
    if scheme.lower() == "bearer" and (mode == "team" or key.strip().startswith(PREFIX)):
        return _holder(key.strip(), "That API token is unknown, revoked or expired.")
    if mode == "team":
        return _holder(cookies.get(SIGN_IN_COOKIE, ""), "Sign in, or send an API token as 'Authorization: Bearer …'.")
    if not re.fullmatch(r"[\w-]{43}", secret := cookies.get(DEMO_COOKIE, "")):
        raise SignInError("This page has lost its connection. Reload it.")
    return Visitor(visitors.id_of(secret), network=visitors.network_of(address))


def welcome(address: str | None) -> tuple[Visitor, str]:
    """A new visitor of a demo, and the secret for their cookie."""
    secret = secrets.token_urlsafe(32)
    return replace(identify({DEMO_COOKIE: secret}, address=address), known=False), secret


def sign_in(issuer: str, claims: Mapping[str, Any]) -> str:
    """The cookie for someone whom the provider has signed in."""
    email = str(claims["email"]) if claims.get("email") and claims.get("email_verified") in (True, "true") else None
    name = claims.get("name") or claims.get("preferred_username") or claims.get("email") or claims["sub"]
    person = Person(issuer=issuer, subject=str(claims["sub"]), name=_tidy(str(name))[:NAME_CHARACTERS], email=email)
    if not hosting.is_member(person.subject, person.email):
        raise ForbiddenError(f"You are not on this server's list of members. Give an admin your id: {person.subject}")
    return _issue(visitors.id_of(f"{issuer} {person.subject}"), person.model_dump(), None, SIGN_IN_HOURS / 24)


def sign_out() -> None:
    stored.remove(visitors.current().token or "")


def create(name: str, days: int = USUAL_DAYS) -> str:
    """Make an API token that acts as this visitor. Only its digest is stored, so it cannot be shown again."""
    visitors.require_member("make API tokens")
    if not 0 < len(name := _tidy(name)) <= NAME_CHARACTERS:
        raise InputError(f"A token's name holds 1 to {NAME_CHARACTERS} characters.")
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"A token lasts 1 to {MOST_DAYS} days, not {days:,}.")
    own = stored.valid(visitor=(visitor := visitors.current()).id)
    if sum(row["name"] is not None for row in own) >= MOST_TOKENS:
        raise InputError(f"You have {MOST_TOKENS} tokens, which is the limit. Revoke one first.")
    return _issue(visitor.id, own[-1]["person"] if own else None, name, days)


def listed() -> list[Token]:
    """This visitor's API tokens, or everyone's for an admin."""
    rows = stored.valid() if (visitor := visitors.current()).admin else stored.valid(visitor=visitor.id)
    return [Token(**row, owner=row["person"] and row["person"]["name"]) for row in rows if row["name"] is not None]


def revoke(token_id: str) -> None:
    if token_id not in (token.id for token in listed()):
        raise NotFoundError(f"There is no token '{token_id[:40]}'.")
    stored.remove(token_id)


def _issue(visitor: str | None, person: dict[str, Any] | None, name: str | None, days: float) -> str:
    secret, now = PREFIX + secrets.token_urlsafe(32), time.time()
    row = {"id": secrets.token_hex(6), "digest": _digest(secret), "visitor": visitor, "person": person, "name": name}
    stored.add(row | {"created": now, "expires": now + days * 86_400})
    return secret


def _holder(secret: str, complaint: str) -> Visitor:
    """The visitor who holds a token. Admins and members are looked up each time, so changes apply at once."""
    if not (found := stored.valid(digest=_digest(secret))):
        raise SignInError(complaint)
    if (row := found[0])["visitor"] is None:
        return HOST
    person = Person(**row["person"])
    if hosting.mode() != "team" or person.issuer != hosting.provider().issuer:
        raise SignInError(complaint)
    if not hosting.is_member(person.subject, person.email):
        raise SignInError(complaint)
    return Visitor(
        row["visitor"], person.name, hosting.is_admin(person.subject, person.email), person.subject, row["id"]
    )


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _tidy(name: str) -> str:
    return " ".join(plain(name).split())

"""Who is asking. A door says so, and the service checks it before each deed."""

import hashlib
import ipaddress
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from steerboard.core import hosting
from steerboard.core.errors import ForbiddenError, SteerboardError, StoreError


@dataclass(frozen=True)
class Visitor:
    id: str | None
    name: str | None = None
    admin: bool = False
    subject: str | None = None  # What a team's provider calls them.
    token: str | None = None  # The id of the token that they came with.
    network: str = ""
    known: bool = True  # False if they came to a demo without its cookie.

    @property
    def limited(self) -> bool:
        """Whether they are a demo's visitor, who is held to small work."""
        return not self.admin and hosting.mode() == "demo"

    @property
    def metered(self) -> bool:
        """Whether they have allowances, as a demo's visitors and a team's members do."""
        return not self.admin and hosting.mode() != "personal"


HOST = Visitor(None, admin=True)  # Whoever runs commands and Python here, or a dashboard without sign-in.
_acting: ContextVar[Visitor | None] = ContextVar("visitor", default=None)
_otherwise: Callable[[], Visitor] | None = None


def current() -> Visitor:
    return _acting.get() or (_otherwise() if _otherwise else HOST)


@contextmanager
def acting_as(visitor: Visitor) -> Iterator[None]:
    before = _acting.set(visitor)
    try:
        yield
    finally:
        _acting.reset(before)


def find_with(finder: Callable[[], Visitor] | None) -> None:
    """For threads that no request's context reaches. From now on, none of them is taken for the host."""
    global _otherwise
    _otherwise = finder


def id_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]


def network_of(address: str | None) -> str:
    """One subscriber has a whole /64 of IPv6."""
    try:
        found = ipaddress.ip_address(address or "")
    except ValueError:
        return ""
    found = getattr(found, "ipv4_mapped", None) or found
    return "" if found.is_loopback else str(ipaddress.ip_network((found, 64 if found.version == 6 else 32), False))


def require_admin(deed: str) -> None:
    if not (visitor := current()).admin:
        raise ForbiddenError(f"A demo's visitors cannot {deed}." if visitor.limited else f"Only an admin can {deed}.")


def require_member(deed: str) -> None:
    """For what everyone on this server would then see."""
    if current().limited:
        require_admin(deed)


def told(error: SteerboardError) -> str:
    """Where the store lies is for admins to know."""
    try:
        if not isinstance(error, StoreError) or current().admin:
            return str(error)
    except SteerboardError:
        pass
    return "This server cannot reach its stored results just now. Try again later, or tell whoever runs it."

"""Who is asking. A front end sets the visitor, and the code below it checks their rights before each action."""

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
    """Set how to find the visitor in a thread that has no request context. Without one, that is the host."""
    global _otherwise
    _otherwise = finder


def id_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]


def network_of(address: str | None) -> str:
    """The network that limits count an address under. One IPv6 subscriber has a whole /64."""
    try:
        found = ipaddress.ip_address(address or "")
    except ValueError:
        return ""
    found = getattr(found, "ipv4_mapped", None) or found
    return "" if found.is_loopback else str(ipaddress.ip_network((found, 64 if found.version == 6 else 32), False))


def require_admin(action: str) -> None:
    if not (visitor := current()).admin:
        raise ForbiddenError(
            f"A demo's visitors cannot {action}." if visitor.limited else f"Only an admin can {action}."
        )


def require_member(action: str) -> None:
    """Refuse a demo's visitor an action whose result everyone on this server would see."""
    if current().limited:
        require_admin(action)


def error_message(error: SteerboardError) -> str:
    """An error's message as this visitor may see it. Only admins are told where the store lies."""
    try:
        if not isinstance(error, StoreError) or current().admin:
            return str(error)
    except SteerboardError:
        pass
    return "This server cannot reach its stored results just now. Try again later, or tell whoever runs it."

"""What visitors may use in a minute or an hour: each and, in a demo, each network and all together.

The counts are in this process's memory, which a dashboard's pages, /api and /v1 share.
"""

import math
import threading
import time
from collections.abc import Iterator

from limits import RateLimitItem, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from steerboard.access import visitors
from steerboard.core import formatting, hosting
from steerboard.core.errors import AllowanceError, InputError

NOUNS = {
    "requests_a_minute": "requests a minute",
    "runs_a_minute": "runs a minute",
    "long_runs_an_hour": "long runs an hour",
    "tokens_an_hour": "tokens an hour",
    "upload_mb_an_hour": "MB of uploads an hour",
}
UNITS = {"upload_mb_an_hour": 10**6}  # It is counted in bytes.

counter = FixedWindowRateLimiter(MemoryStorage())
_lock = threading.Lock()


def spend(**amounts: int) -> None:
    """Charge the visitor all of these amounts, or raise and charge none."""
    if not visitors.current().metered:
        return
    charges = [(name, amount, *meter) for name, amount in amounts.items() if amount for meter in _meters(name)]
    with _lock:
        for name, amount, whose, key, limit in charges:
            unit = UNITS.get(name, 1)
            most = f"{limit.amount // unit:,} {NOUNS[name]}"
            if amount > limit.amount:
                raise InputError(f"This {place()} allows {most}, and this alone needs {amount // unit:,}.")
            if not counter.test(limit, name, key, cost=amount):
                wait = max(1, math.ceil(counter.get_window_stats(limit, name, key).reset_time - time.time()))
                error = AllowanceError(
                    f"{whose} {most}, and this would pass that. Try again in {formatting.duration(wait)}."
                )
                error.wait = wait
                raise error
        for name, amount, _, key, limit in charges:
            counter.hit(limit, name, key, cost=amount)


def place() -> str:
    return "demo" if hosting.mode() == "demo" else "server"


def left(name: str) -> int:
    """How much of an allowance this visitor has left."""
    least = min(counter.get_window_stats(limit, name, key).remaining for _, key, limit in _meters(name))
    return least // UNITS.get(name, 1)


def _meters(name: str) -> Iterator[tuple[str, str, RateLimitItem]]:
    """The counters that a charge goes to. A cookie is easily dropped, so a demo counts by address too."""
    visitor, limits = visitors.current(), hosting.limits()
    window = RateLimitItemPerMinute if name.endswith("minute") else RateLimitItemPerHour
    own = getattr(limits, name) * UNITS.get(name, 1)
    key = str(visitor.id) if visitor.known else f"strangers {visitor.network}"
    yield f"This {place()} allows you", key, window(own)
    if visitor.limited:
        yield "This demo allows your network", f"network {visitor.network}", window(own * limits.network_share)
        yield "This demo is busy. It allows all its visitors", "everyone", window(own * limits.everyones_share)

"""The rate limit: a counter per window in the site's default cache."""

import logging
import time
from functools import lru_cache
from urllib.parse import quote

from django.core.cache import BaseCache, caches
from django.core.cache.backends.locmem import LocMemCache

from mcp_resources.conf import conf
from mcp_resources.protocol.errors import Refusal

logger = logging.getLogger("mcp_resources")

_PERIODS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

_in_process = LocMemCache("mcp_resources.rates", {"OPTIONS": {"MAX_ENTRIES": 10_000}})


@lru_cache(maxsize=8)
def parse_rate(rate: str) -> tuple[int, int]:
    """Calls and seconds, from a DRF rate such as "600/min"."""
    count, _, period = rate.partition("/")
    seconds = _PERIODS.get(period.strip().lower()[:1])
    if seconds is None or not count.strip().isdecimal():
        raise ValueError('write it like "600/min", per second, minute, hour or day')
    return int(count), seconds


def charge(holder: str, calls: int = 1) -> None:
    """Raises Refusal past the limit."""
    if conf.RATE_LIMIT is None:
        return
    limit, seconds = parse_rate(conf.RATE_LIMIT)
    window, elapsed = divmod(int(time.time()), seconds)
    key = f"mcp_resources.rate.{quote(holder, safe=':')[:180]}.{window}"
    cache = caches["default"]
    # The dummy, file and database caches cannot count: they would lose calls, or write on each.
    if type(cache).incr is BaseCache.incr:
        cache = _in_process
    try:
        used = _count(cache, key, calls, seconds)
    except Exception as error:
        logger.warning("The cache failed, so this process counts calls alone: %r", error)
        used = _count(_in_process, key, calls, seconds)
    if used > limit:
        wait = seconds - elapsed
        message = f"The limit of {conf.RATE_LIMIT} is used up. Try again in {wait} s."
        raise Refusal(429, message, {"Retry-After": str(wait)})


def _count(cache: BaseCache, key: str, calls: int, seconds: int) -> int:
    try:
        return cache.incr(key, calls)
    except ValueError:
        return calls if cache.add(key, calls, seconds + 1) else cache.incr(key, calls)

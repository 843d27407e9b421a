"""Another process of the site. Each line of input names a job, and is answered in JSON."""

import asyncio
import json
import sys
import threading
import time
from itertools import cycle
from statistics import median
from typing import Any

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.db.models import F  # noqa: E402
from guardian.shortcuts import assign_perm  # noqa: E402

from benchmarks import data  # noqa: E402
from benchmarks.site.shop.models import Order  # noqa: E402
from benchmarks.site.sides.ours import issue  # noqa: E402
from mcp_resources.changes import publisher, writes  # noqa: E402
from mcp_resources.changes.hub import current_hub  # noqa: E402

RUN = 10  # Saves between switches.


@transaction.atomic
def add_users(count: int, shared: int, sharers: int) -> list[str]:
    """The nth new user owns order n. The first few are also granted the shared order."""
    keys = range(data.USERS + 1, data.USERS + count + 1)
    users = User.objects.bulk_create(User(pk=key, username=f"user{key}") for key in keys)
    Order.objects.filter(pk__lte=count).update(owner=F("pk") + data.USERS)
    assign_perm("view_order", users[:sharers], Order.objects.get(pk=shared))
    return [issue(user) for user in users]


def analyze() -> None:
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def save(key: int) -> float:
    """When the save began, on the clock that all processes share."""
    order = Order.objects.get(pk=key)
    order.quantity += 1
    started = time.monotonic()
    order.save()
    return started


def start_hub() -> None:
    async def start() -> None:
        current_hub()

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(start(), loop).result()


def time_saves(pairs: int, pause: float) -> tuple[float, float, float]:
    """A save's median seconds without our hooks and with, and other threads' seconds for each.

    The two kinds alternate, so that whatever else the machine does falls on both.
    """
    orders = cycle(Order.objects.all()[:1000])
    watcher = writes.watcher_of(connection)

    def timed() -> float:
        order = next(orders)
        order.quantity += 1
        if pause:
            time.sleep(pause)
        started = time.perf_counter()
        order.save()
        return time.perf_counter() - started

    def measure(count: int) -> tuple[float, float, float]:
        bare, ours = [], []
        elsewhere = time.process_time() - time.thread_time()
        for _ in range(count):
            connection.execute_wrappers.remove(watcher)
            bare += [timed() for _ in range(RUN + 1)][1:]  # The first follows a switch.
            connection.execute_wrappers.append(watcher)
            ours += [timed() for _ in range(RUN + 1)][1:]
        publisher.flush()
        elsewhere = time.process_time() - time.thread_time() - elsewhere
        return median(bare), median(ours), elsewhere / (count * (RUN + 1))

    measure(pairs // 4)
    return measure(pairs)


JOBS: dict[str, Any] = {
    job.__name__: job for job in (add_users, analyze, save, start_hub, time_saves)
}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(JOBS[name](*arguments)), flush=True)

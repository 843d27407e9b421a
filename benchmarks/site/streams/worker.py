"""Another process of the site. Each line of input names a job, and is answered in JSON."""

import asyncio
import json
import sys
import threading
import time
from statistics import median
from typing import Any

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.db.models import F  # noqa: E402
from django.db.models.signals import post_save  # noqa: E402
from guardian.shortcuts import assign_perm  # noqa: E402

from benchmarks import data  # noqa: E402
from benchmarks.site.shop.models import Order  # noqa: E402
from benchmarks.site.sides.ours import issue  # noqa: E402
from mcp_resources.changes import publisher, writes  # noqa: E402
from mcp_resources.changes.hub import current_hub  # noqa: E402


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


def time_saves(count: int, pause: float, rounds: int) -> tuple[float, float]:
    """A save's seconds without our hooks, and the share that they add: medians over rounds."""
    orders = list(Order.objects.all()[:count])
    watcher = writes.watcher_of(connection)

    def block() -> float:
        spent = []
        for order in orders:
            order.quantity += 1
            started = time.perf_counter()
            order.save()
            spent.append(time.perf_counter() - started)
            if pause:
                time.sleep(pause)
        started = time.perf_counter()
        publisher.flush()
        # Back to back, all of the publisher's work competes with the saves, so all of it counts.
        return median(spent) if pause else (sum(spent) + time.perf_counter() - started) / count

    def bare() -> float:
        connection.execute_wrappers.remove(watcher)
        post_save.disconnect(writes._saved)
        try:
            return block()
        finally:
            connection.execute_wrappers.append(watcher)
            post_save.connect(writes._saved)

    block()
    pairs = [(bare(), block()) if n % 2 else (block(), bare())[::-1] for n in range(rounds)]
    return median(pair[0] for pair in pairs), median(ours / plain for plain, ours in pairs) - 1


JOBS: dict[str, Any] = {
    job.__name__: job for job in (add_users, analyze, save, start_hub, time_saves)
}

for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(JOBS[name](*arguments)), flush=True)

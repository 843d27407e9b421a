import asyncio
import threading
from contextvars import ContextVar

import pytest
from asgiref.sync import async_to_sync

from mcp_resources.serving import workers
from mcp_resources.serving.workers import Workers

pytestmark = pytest.mark.anyio


def alive():
    return {thread for thread in threading.enumerate() if thread.name == "mcp-request"}


async def test_each_job_gets_its_own_result_or_error():
    pool = Workers(4)
    results = await asyncio.gather(
        *(pool.run(divmod, 100, n) for n in range(200)), return_exceptions=True
    )
    assert isinstance(results[0], ZeroDivisionError)
    assert results[1:] == [divmod(100, n) for n in range(1, 200)]


async def test_slow_jobs_hold_up_no_other_until_every_thread_is_taken():
    pool, before = Workers(3), alive()
    released, together = threading.Event(), threading.Barrier(3, timeout=30)
    slow = [pool.run(lambda: (together.wait(), released.wait(30))) for _ in range(2)]
    await pool.run(together.wait)
    slow += [pool.run(released.wait, 30) for _ in range(5)]
    await asyncio.sleep(0.2)
    assert len(alive() - before) == 3
    released.set()
    await asyncio.gather(*slow)


async def test_spare_threads_end_and_work_goes_on(monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_SECONDS", 0.05)
    pool, before, together = Workers(5), alive(), threading.Barrier(5, timeout=30)
    await asyncio.gather(*(pool.run(together.wait) for _ in range(5)))
    async with asyncio.timeout(30):
        while len(alive() - before) > 2:
            await asyncio.sleep(0.05)
    assert await pool.run(abs, -1) == 1


async def test_a_client_that_leaves_disturbs_nobody():
    pool, released = Workers(2), threading.Event()
    pool.run(released.wait, 30).cancel()
    released.set()
    assert await pool.run(abs, -1) == 1


async def test_nothing_that_a_job_sets_reaches_the_next():
    pool, tenant = Workers(1), ContextVar("tenant", default=None)
    await pool.run(tenant.set, "acme")
    assert await pool.run(tenant.get) is None


async def test_async_code_in_a_job_runs_on_the_servers_loop():
    async def its_loop():
        return asyncio.get_running_loop()

    assert await Workers(1).run(lambda: async_to_sync(its_loop)()) is asyncio.get_running_loop()

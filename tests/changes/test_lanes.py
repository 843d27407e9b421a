import asyncio
import threading

import pytest

from mcp_resources.changes import lanes
from mcp_resources.changes.recheck import Outcome
from mcp_resources.changes.subscription import Listing
from mcp_resources.changes.watches import Caller, Watch

pytestmark = pytest.mark.anyio


def watching(topic):
    caller = Caller(None, 0)
    return caller.watches.setdefault(topic, Watch(caller, topic))


async def test_a_row_does_not_wait_for_every_callers_list(monkeypatch):
    monkeypatch.setattr(lanes, "_recheck_all", lambda work: [Outcome({})] * len(work))
    done, hinted = asyncio.Queue(), []

    def finish(caller, watches, outcome):
        done.put_nowait(watches[0].topic)

    def refill():
        while hinted:
            lane.add(hinted.pop())

    lane = lanes.Lane("test", 1, lambda: finish, refill)
    hinted += [watching(Listing.RESOURCES) for _ in range(100)]
    lane.start()
    await done.get()
    hinted.append(watching("row"))
    order = [await done.get() for _ in range(100)]
    lane.stop()
    assert order.index("row") < 10


async def test_a_busy_watch_goes_back_to_the_quickest_lane_that_asked():
    sweep, urgent = lanes.Lane("sweep", 0.1, None), lanes.Lane("urgent", 1, None)
    watch = watching("row")
    watch.busy = True
    for lane in (sweep, urgent, sweep):
        lane.add(watch)
    assert watch.again is urgent


async def test_two_threads_share_a_crowd_and_each_caller_gets_their_own_outcome(monkeypatch):
    together, done = threading.Barrier(2, timeout=20), asyncio.Queue()

    def recheck_all(work):
        together.wait()
        return [Outcome({watches[0].topic: None}) for _, watches in work]

    def finish(caller, watches, outcome):
        done.put_nowait((watches[0].topic, *outcome.readings))

    monkeypatch.setattr(lanes, "_recheck_all", recheck_all)
    lane, topics = lanes.Lane("test", 1, lambda: finish, threads=2), list(map(str, range(21)))
    for topic in topics:
        lane.add(watching(topic))
    assert [await done.get() for _ in topics] == [(topic, topic) for topic in topics]
    lane.stop()

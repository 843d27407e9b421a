from unittest.mock import Mock

import pytest

from mcp_resources.changes.hub import Hub
from mcp_resources.changes.recheck import Reading
from mcp_resources.changes.watches import Caller, Watch

URI = "django://blog/article/1"


def reading(digest):
    return Reading(digest, frozenset(), {"row": ("table", frozenset({("db", "title")}))})


@pytest.mark.parametrize("afterwards", ["changed", "before"])
def test_a_write_heard_during_a_recheck_is_announced_once(afterwards):
    watch, subscription = Watch(Caller(Mock(), 0), URI), Mock(stored=None)
    watch.last, watch.digests[subscription] = reading("before"), "before"
    watch.compare("row", "db", {"title": "one"}, clock=1)
    watch.compare("row", "db", {"title": "two"}, clock=2)

    Hub._announce(Mock(), watch, URI, reading("before"), began=1)
    assert subscription.tell.call_count == 0
    for _ in range(2):
        Hub._announce(Mock(), watch, URI, reading(afterwards), began=2)
    assert subscription.tell.call_count == 1

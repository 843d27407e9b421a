"""The two ends of the channel layer, with one that the test can stall and break."""

import queue
import threading

import pytest

from mcp_resources.changes import layer, publisher
from mcp_resources.changes.hints import Hints
from mcp_resources.changes.receiver import Receiver
from tests.changes.testapp.models import Vault


class Layer:
    def __init__(self):
        self.sent = queue.SimpleQueue()
        self.entered = threading.Event()
        self.released = threading.Event()
        self.failures = 0

    async def group_send(self, group, message):
        if message["origin"] != publisher.own_origin():
            return  # A late echo from an earlier test's publisher.
        self.entered.set()
        self.released.wait()  # Worse than a frozen Redis: no timeout can end it.
        if self.failures:
            self.failures -= 1
            raise ConnectionError
        self.sent.put(message)


@pytest.fixture
def channels(monkeypatch):
    found = Layer()
    monkeypatch.setattr(layer, "is_shared", lambda: True)
    monkeypatch.setattr(layer, "open_layer", lambda: found)
    monkeypatch.setattr(publisher._publisher, "current", None)
    yield found
    found.released.set()


@pytest.mark.django_db(transaction=True)
def test_saves_go_on_while_the_layer_is_stuck_and_the_queue_is_bounded(channels, monkeypatch):
    monkeypatch.setattr(publisher, "_MAX_QUEUED", 20)
    row = Vault.objects.create(key="a")
    assert channels.entered.wait(20)
    for _ in range(100):
        row.save()
    assert len(publisher._publisher.current._commits) == 20

    channels.released.set()
    assert any(message["everything"] for message in iter(lambda: channels.sent.get(timeout=20), 0))


def test_a_failed_message_is_followed_by_a_call_to_recheck_everything(channels, caplog):
    channels.failures = 1
    channels.released.set()
    publisher.publish(publisher.Commit(""))
    message = channels.sent.get(timeout=20)
    assert (message["sequence"], message["everything"]) == (2, True)
    assert caplog.text.count("cannot reach the channel layer") == 1


def test_a_gap_in_a_publishers_numbers_means_everything():
    heard = []
    receiver = Receiver(heard.append)
    for origin, sequence in [("a", 1), ("b", 1), ("a", 2), ("a", 4), ("a", 5), ("c", 2)]:
        receiver._heard({"type": "hints", "origin": origin, "sequence": sequence} | vars(Hints()))
    assert [one.everything for one in heard] == [False, False, False, True, False, True]

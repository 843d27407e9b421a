import socket

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.db.models.functions import TruncMonth
from django.utils import timezone

from tests.harness import require


@pytest.mark.django_db(databases=["default", "other"])
def test_the_aliases_are_separate_databases_of_the_chosen_kind():
    User.objects.using("other").create(username="elsewhere \N{SEEDLING}")
    assert connection.display_name.lower() == settings.TEST_DB
    assert not User.objects.exists()
    assert User.objects.using("other").get().username == "elsewhere \N{SEEDLING}"


@pytest.mark.django_db
def test_the_database_knows_time_zones():
    User.objects.create(username="late", date_joined="2026-01-31T20:00Z")
    with timezone.override("Asia/Tokyo"):
        assert User.objects.annotate(month=TruncMonth("date_joined")).get().month.month == 2


@pytest.mark.parametrize(("required", "outcome"), [("0", pytest.skip), ("1", pytest.fail)])
def test_a_missing_program_skips_or_fails(monkeypatch, required, outcome):
    monkeypatch.setenv("MCP_TEST_REQUIRE_ALL", required)
    with pytest.raises(outcome.Exception, match="no-such-program is not installed"):
        require("no-such-program")


@pytest.mark.e2e
def test_redis_can_be_frozen_killed_and_restarted(redis):
    def ping(timeout=10):
        with socket.create_connection(("127.0.0.1", redis.port), timeout) as client:
            client.sendall(b"PING\r\n")
            return client.recv(16)

    redis.freeze()
    with pytest.raises(TimeoutError):
        ping(timeout=0.2)
    redis.thaw()
    assert ping() == b"+PONG\r\n"
    redis.kill()
    with pytest.raises(ConnectionRefusedError):
        ping()
    redis.restart()
    assert ping() == b"+PONG\r\n"

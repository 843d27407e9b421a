from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from mcp_resources.models import Token
from mcp_resources.testing import Client
from tests.protocol.wire import small_site


@pytest.fixture
def site(db, registry):
    return small_site()


def mcp_token(*arguments):
    call_command("mcp_token", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


@pytest.mark.parametrize("typed", ["alice", " Alice "])
def test_it_prints_a_working_token_and_nothing_else(site, typed):
    secret, rest = mcp_token(typed).split("\n")
    assert rest == ""
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    assert (client.can_read(site.hers), client.can_read(site.his)) == (True, False)
    assert secret not in str(list(Token.objects.values()))


@pytest.mark.parametrize(
    ("arguments", "name", "days", "families"),
    [
        ([], "Command line", 90, None),
        (
            ["--name", " Laptop ", "--days", "7", "--family", " Protocol.Memo"],
            "Laptop",
            7,
            ["protocol.memo"],
        ),
    ],
)
def test_its_name_lifetime_and_families(site, arguments, name, days, families):
    mcp_token("alice", *arguments)
    token = Token.objects.latest("pk")
    assert (token.name, token.families) == (name, families)
    assert round((token.expires_at - timezone.now()) / timedelta(days=1)) == days


@pytest.mark.skipif(connection.vendor == "mysql", reason="its usernames ignore letter case")
def test_names_that_differ_in_case_need_their_exact_spelling(site):
    other = User.objects.create_user("Alice")
    mcp_token("Alice")
    assert Token.objects.latest("pk").user == other
    with pytest.raises(CommandError, match="several users"):
        mcp_token("ALICE")


def test_an_email_address_names_its_one_user(site):
    user = User.objects.create_user("5bef6992", "dora@example.com")
    mcp_token(" Dora@example.com ")
    assert Token.objects.latest("pk").user == user
    User.objects.create_user("aa49e96e", "dora@example.com")
    with pytest.raises(CommandError, match=r"Several users have the address.*aa49e96e"):
        mcp_token("dora@example.com")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["carol"], "no user with the username 'carol'"),
        (["bob"], "not active"),
        (["alice", "--days", "0"], "--days"),
        (["alice", "--days", "9" * 30], "--days"),
        (["alice", "--name", " "], "--name"),
        (["alice", "--family", "no.such"], "The families are: protocol.memo"),
    ],
)
def test_a_mistake_names_its_cause_and_makes_no_token(site, arguments, cause):
    User.objects.filter(username="bob").update(is_active=False)
    before = Token.objects.count()
    with pytest.raises(CommandError, match=cause):
        mcp_token(*arguments)
    assert Token.objects.count() == before

import pytest
from django.db import connection

from mcp_resources.testing import Client


@pytest.fixture
def alice(db, registry, django_user_model):
    return Client(django_user_model.objects.create(username="alice"))


@pytest.fixture
def staff(db, registry, django_user_model):
    return Client(django_user_model.objects.create(username="staff", is_staff=True))


@pytest.fixture
def queries(steady_catalog):
    """The number of queries that a call makes, once it is warm."""

    def count(call, *args):
        call(*args)
        seen = []
        with connection.execute_wrapper(
            lambda run, sql, *rest: seen.append(sql) or run(sql, *rest)
        ):
            call(*args)
        return sum(sql.startswith("SELECT") for sql in seen)

    return count

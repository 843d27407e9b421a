import pytest

from mcp_resources.testing import Client
from tests.methods.families import POLICIES, expose_all


@pytest.fixture
def caller(db, registry, django_user_model):
    return Client(django_user_model.objects.create_user("alice"))


@pytest.fixture
def exposed(registry):
    expose_all()


@pytest.fixture(params=POLICIES)
def each_policy(request, registry):
    expose_all(POLICIES[request.param])

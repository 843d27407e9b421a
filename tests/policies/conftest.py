import pytest

from tests.policies.kit import person


@pytest.fixture(autouse=True)
def _site(db, registry):
    pass


@pytest.fixture
def alice(db):
    return person("alice")


@pytest.fixture
def bob(db):
    return person("bob")


@pytest.fixture
def anonymous(settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}

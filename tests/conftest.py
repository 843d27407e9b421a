import pytest
from django.conf import settings
from django.core.cache import cache
from django.test import override_settings
from hypothesis import settings as hypothesis_settings

from mcp_resources.registry import registry as declarations
from tests.harness import Demo, MariaDB, PostgreSQL, Redis, sqlite_settings

# The same examples on every run, and no verdict that depends on how busy the machine is.
hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"]
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # Before -m deselects.
def pytest_collection_modifyitems(items):
    for item in items:
        if {"demo", "postgresql", "mariadb"} & set(item.fixturenames):
            item.add_marker(pytest.mark.e2e)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, tmp_path_factory):
    """Point both aliases at throwaway databases of the kind that MCP_TEST_DB names."""
    for alias, database in settings.DATABASES.items():
        if settings.TEST_DB == "sqlite":
            # A file, because threads that share an in-memory database fail on each other's locks.
            path = tmp_path_factory.mktemp("sqlite") / f"{alias}.sqlite3"
            database.update(sqlite_settings(path))
            database["TEST"]["NAME"] = str(path)
        else:
            database.update(request.getfixturevalue(settings.TEST_DB).settings(alias))


@pytest.fixture(scope="session", autouse=True)
def _media_root(tmp_path_factory):
    with override_settings(MEDIA_ROOT=tmp_path_factory.mktemp("media")):
        yield


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture
def redis():
    """One for each test, since tests kill it."""
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as site:
        yield site


@pytest.fixture
def registry():
    """For a test's own declarations, which are gone when it ends."""
    cache.clear()  # The rate counters.
    with declarations.isolated():
        yield declarations


@pytest.fixture
def steady_catalog(monkeypatch):
    """For counting queries: the catalog looks at the database again only after a write to it."""
    monkeypatch.setattr("mcp_resources.catalog.current.FRESH_SECONDS", 3600)

import pytest

from tests.protocol.wire import small_site


@pytest.fixture
def site(db, registry):
    return small_site()

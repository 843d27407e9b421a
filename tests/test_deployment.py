import pytest
from django.core import checks

SOUND = {
    "CHANNEL_LAYERS": {"default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer"}},
    "CACHES": {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache"}},
}


def layer(backend):
    return {"CHANNEL_LAYERS": {"default": {"BACKEND": backend}}}


def cache(backend):
    return {"CACHES": {"default": {"BACKEND": f"django.core.cache.backends.{backend}"}}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, []),
        ({"CHANNEL_LAYERS": {}}, ["W040"]),
        (layer("channels.layers.InMemoryChannelLayer"), ["W040"]),
        (layer("channels_postgres.core.PostgresChannelLayer"), ["W041"]),
        ({"MCP_RESOURCES": {"RATE_LIMIT": None}}, ["W042"]),
        (cache("dummy.DummyCache"), ["W043"]),
        (cache("locmem.LocMemCache"), ["W043"]),
        ({"MCP_RESOURCES": {"QUERY_SECONDS": None}}, ["W044"]),
    ],
)
def test_each_risk_is_named_with_its_fix(settings, registry, changes, expected):
    for name, value in (SOUND | changes).items():
        setattr(settings, name, value)
    found = checks.run_checks(tags=["mcp_resources"], include_deployment_checks=True)
    assert [message.id for message in found] == [f"mcp_resources.{id}" for id in expected]
    assert all(message.hint for message in found)
    assert checks.run_checks(tags=["mcp_resources"]) == []

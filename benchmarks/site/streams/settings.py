import os

from benchmarks.site.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.site.streams.urls"
# So that a sweep is always under way.
MCP_RESOURCES = {"RATE_LIMIT": None, "SWEEP_SECONDS": 1}
REST_FRAMEWORK_MCP = {"MAX_CONCURRENT_SUBSCRIPTIONS": None}

if url := os.environ.get("BENCH_REDIS"):
    backend = "channels_redis.pubsub.RedisPubSubChannelLayer"
    CHANNEL_LAYERS = {"default": {"BACKEND": backend, "CONFIG": {"hosts": [url]}}}

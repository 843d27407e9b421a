from importlib import import_module

from django.conf import settings
from django.urls import path

side = import_module(f"benchmarks.site.sides.{settings.BENCH['side']}")
urlpatterns = side.urlpatterns

if settings.BENCH["side"] == "drf":  # It streams only when given a broker.
    from rest_framework_mcp.subscriptions import InMemorySubscriptionBroker

    side.server._subscription_broker = InMemorySubscriptionBroker()
    urlpatterns = [path("mcp/", side.server.async_urls)]

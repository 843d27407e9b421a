"""The tuned ASGI path.

Django's handler gives each request a new thread, and hops to it for every synchronous middleware
hook. Here the endpoint's requests take one hop, to a small pool, for the whole chain; and a stream
is iterated after that thread is free again. Every other URL goes to Django's handler untouched.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from django.core.asgi import get_asgi_application as get_django_application


def get_asgi_application() -> Callable[[Any, Any, Any], Awaitable[None]]:
    """Use this in place of ``django.core.asgi.get_asgi_application``."""
    django_application = get_django_application()
    from mcp_resources.serving.tuned import TunedApplication  # Needs the apps loaded.

    return TunedApplication(django_application)

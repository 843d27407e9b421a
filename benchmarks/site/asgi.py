from importlib import import_module

from django.conf import settings

module = "mcp_resources.asgi" if settings.BENCH["side"] == "ours" else "django.core.asgi"
application = import_module(module).get_asgi_application()

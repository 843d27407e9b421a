from django.core import asgi

from mcp_resources.asgi import get_asgi_application

application = get_asgi_application()
plain = asgi.get_asgi_application()

from channels.generic.websocket import WebsocketConsumer
from channels.routing import ProtocolTypeRouter
from django.core import asgi, wsgi

import mcp_resources.asgi


class Echo(WebsocketConsumer):
    def receive(self, text_data=None, bytes_data=None):
        self.send(text_data)


tuned = ProtocolTypeRouter(
    {"http": mcp_resources.asgi.get_asgi_application(), "websocket": Echo.as_asgi()}
)
stock = asgi.get_asgi_application()
synchronous = wsgi.get_wsgi_application()

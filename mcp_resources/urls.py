from django.apps import apps
from django.urls import include, path

from mcp_resources.conf import conf
from mcp_resources.views import EndpointView

app_name = "mcp_resources"

_endpoint = EndpointView.as_view()
_signed_in = EndpointView.as_view(always_challenge=True)

# Each with and without the slash, because clients do not follow a redirect of a POST.
urlpatterns = [
    path(conf.PATH, _endpoint, name="endpoint"),
    path(f"{conf.PATH}/", _endpoint),
    path(f"{conf.PATH}/signed-in", _signed_in, name="signed-in"),
    path(f"{conf.PATH}/signed-in/", _signed_in),
    path(f"{conf.PATH}/connect/", include("mcp_resources.connect.urls")),
]

if apps.is_installed("mcp_resources.contrib.oauth"):
    urlpatterns.append(path("", include("mcp_resources.contrib.oauth.urls")))

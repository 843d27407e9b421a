from django.http import HttpResponse
from django.urls import include, path

urlpatterns = [
    path("", include("mcp_resources.urls")),
    path("home/", lambda request: HttpResponse("Home")),
]

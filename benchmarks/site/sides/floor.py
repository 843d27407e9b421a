"""An empty view: what the server, Django's handler and the middleware cost by themselves."""

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt


@csrf_exempt
def empty(request: HttpRequest) -> HttpResponse:
    return HttpResponse(b"{}", content_type="application/json")


urlpatterns = [path("mcp/", empty)]


def issue(user: User) -> str:
    return "unchecked"

import json

from django.http import JsonResponse
from django.urls import include, path
from django.views.decorators.csrf import csrf_exempt

from tests.changes.site import actions


@csrf_exempt
def act(request, name):
    return JsonResponse(actions.ACTIONS[name](*json.loads(request.body)), safe=False)


urlpatterns = [path("act/<name>", act), path("", include("mcp_resources.urls"))]

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt


def public(view: Callable[..., Any]) -> Callable[..., Any]:
    """For a view that looks at no cookie, and so is safe to call from any page."""

    @wraps(view)
    def opened(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.method == "OPTIONS":
            allowed = {"Access-Control-Allow-Headers": "Authorization, *"}
            response = HttpResponse(status=204, headers=allowed)
        else:
            response = view(request, *args, **kwargs)
        response["Access-Control-Allow-Origin"] = "*"
        return response

    return login_not_required(csrf_exempt(opened))

"""What the connect page and the consent page share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

from django.conf import global_settings, settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render, resolve_url
from django.urls import NoReverseMatch, is_valid_path, reverse
from django.utils.text import capfirst
from django.utils.translation import get_language
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect

from mcp_resources.conf import DEFAULTS, conf
from mcp_resources.protocol.errors import Refusal
from mcp_resources.reading.reader import Reader
from mcp_resources.serving.identity import Identity, assume
from mcp_resources.serving.internal import as_caller

OAUTH_APP = "mcp_resources.contrib.oauth"


def page(view: Callable[..., Any]) -> Callable[..., Any]:
    """For signed-in users only, and protected whatever middleware the site has."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if request.user.is_authenticated and request.user.is_active:
            assume(request, Identity(request.user))
            return view(request, *args, **kwargs)
        if url := login_url():
            return redirect_to_login(request.get_full_path(), url)
        return show(request, "connect/signed_out.html", status=403)

    return login_not_required(never_cache(xframe_options_deny(csrf_protect(guarded))))


def login_url() -> str | None:
    """The site's login page, or else its admin's. Many sites leave LOGIN_URL pointing nowhere."""
    url = resolve_url(settings.LOGIN_URL)
    if url != global_settings.LOGIN_URL:
        return url
    for path in (url, f"/{get_language()}{url}"):
        match: Any = is_valid_path(path)
        if match and not (match.args or match.captured_kwargs):  # Not a catch-all's.
            return resolve_url(match.view_name) if match.url_name else path
    for name in ("admin:login", "wagtailadmin_login"):
        try:
            return reverse(name)
        except NoReverseMatch:
            continue
    return None


def may_connect(request: HttpRequest) -> bool:
    return conf.CONNECT_POLICY is None or bool(conf.CONNECT_POLICY.admits(request))


def site_name(request: HttpRequest) -> str:
    named = DEFAULTS["SERVER_NAME"] != conf.SERVER_NAME
    return conf.SERVER_NAME if named else request.get_host()


def show(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> HttpResponse:
    visitor = request.user.get_username() if request.user.is_authenticated else ""
    context |= {"site_name": site_name(request), "visitor": visitor}
    return render(request, f"mcp_resources/{template}", context, status=status)


def back(done: str) -> HttpResponse:
    """To the connect page, which says what was done. A site may have no messages framework."""
    return redirect(f"{reverse('mcp_resources:connect')}?done={done}")


class Offer(NamedTuple):
    """A family or a function, as a person should see it."""

    name: str
    title: str
    description: str
    fields: tuple[str, ...] = ()


def offers(
    request: HttpRequest,
    only: frozenset[str] | None = None,
    more: Callable[[Reader], dict[str, Any]] = lambda reader: {},
) -> dict[str, Any]:
    """What the visitor's assistant would get, for a template's context."""

    def look(inner: HttpRequest) -> dict[str, Any]:
        reader = Reader(inner)
        reader.only = only
        return {"families": _families(reader), **_functions(reader), **more(reader)}

    try:
        return as_caller(request, Identity(request.user), look)
    except Refusal:
        return {"families": []}


def _families(reader: Reader) -> list[Offer]:
    return [
        Offer(
            access.family.name,
            str(access.family.title),
            str(access.family.resource.description or ""),
            tuple(
                str(getattr(field.field, "verbose_name", None) or name.replace("_", " "))
                for name, field in reader.fields(access).items()
            ),
        )
        for access in reader.accesses()
    ]


def _functions(reader: Reader) -> dict[str, Any]:
    catalog = reader.catalog
    kinds = {"resources": catalog.resources, "prompts": catalog.prompts, "tools": catalog.tools}
    return {
        kind: [
            Offer(
                one.name,
                str(one.title or capfirst(one.name.replace("_", " "))),
                str(one.description or ""),
            )
            for one in declared.values()
            if reader.may_use(one)
        ]
        for kind, declared in kinds.items()
    }

import json
from functools import partial
from typing import Any

from django.apps import apps
from django.db import IntegrityError, router, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_http_methods, require_POST

from mcp_resources.authentication import TokenAuthentication
from mcp_resources.conf import conf
from mcp_resources.connect import clients
from mcp_resources.connect.forms import TokenForm
from mcp_resources.models import Token
from mcp_resources.protocol.errors import ProtocolError
from mcp_resources.reading.deadline import Deadline
from mcp_resources.reading.faults import Absent, contained
from mcp_resources.reading.reader import Reader
from mcp_resources.serving import pages

_SAMPLE_ROWS = 10


@pages.page
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_variables()
def connect(request: HttpRequest) -> HttpResponse:
    if not pages.may_connect(request):  # They may still revoke what they had.
        return pages.show(request, "connect/denied.html", status=403, **_connections(request, []))
    sample = partial(_sample, request.GET.get("family", ""))
    offers = pages.offers(request, more=sample)
    families = offers["families"]
    takes_tokens = any(issubclass(one, TokenAuthentication) for one in conf.AUTHENTICATION_CLASSES)
    form = TokenForm(request.POST if request.method == "POST" else None, families)
    secret = None
    if takes_tokens and form.is_valid():
        try:
            # The secret goes into this response and nowhere else, so there is no redirect.
            secret = _issue(request.user, **form.cleaned_data)
        except IntegrityError:
            return pages.back("repeated")
        # From here on the page is about this token, so it shows no more than the token can see.
        offers = pages.offers(request, frozenset(form.cleaned_data["families"]) or None, sample)

    name = pages.site_name(request)
    # The plain URL would let a client in as nobody, and never ask it to sign in.
    route = "mcp_resources:signed-in" if conf.ALLOW_ANONYMOUS else "mcp_resources:endpoint"
    url = request.build_absolute_uri(reverse(route))
    return pages.show(
        request,
        "connect/connect.html",
        url=url,
        secret=secret,
        form=form if takes_tokens else None,
        token_setups=clients.setups(name, url, secret or clients.PLACEHOLDER),
        oauth_setups=clients.setups(name, url, None) if apps.is_installed(pages.OAUTH_APP) else [],
        **offers,
        **_connections(request, families),
    )


@pages.page
@require_POST
def revoke_token(request: HttpRequest, key: int) -> HttpResponse:
    get_object_or_404(_tokens(request), pk=key).revoke()
    return pages.back("revoked")


@sensitive_variables()
def _issue(user: Any, *, families: list[str], **options: Any) -> str:
    with transaction.atomic(using=router.db_for_write(Token)):
        return Token.objects.issue(user, families=families or None, **options)[1]


def _tokens(request: Any) -> Any:
    # Not a replica: the page must show what was just created or revoked.
    return Token.objects.using(router.db_for_write(Token)).filter(user=request.user)


def _connections(request: HttpRequest, families: list[pages.Offer]) -> dict[str, Any]:
    titles = {family.name: family.title for family in families}
    tokens = [
        (token, [titles.get(name, name) for name in token.families or ()])
        for token in _tokens(request).filter(revoked_at=None).order_by("-pk")
    ]
    grants = []
    if apps.is_installed(pages.OAUTH_APP):
        from mcp_resources.contrib.oauth.grants import grants_of

        grants = grants_of(request.user)
    return {"tokens": tokens, "grants": grants, "done": request.GET.get("done")}


def _sample(name: str, reader: Reader) -> dict[str, Any]:
    """The titles of a family's first rows, as the assistant would read them."""
    visible = {access.family.name: access.family for access in reader.accesses()}
    if (family := visible.get(name.strip().lower())) is None:
        return {}
    try:
        with Deadline():
            contents = contained(family, reader.read, family.uri)
    except ProtocolError as error:
        return {"sample": {"name": family.name, "error": error.message}}
    if contents is Absent.FAILED:
        return {"sample": {"name": family.name, "error": _("This could not be read.")}}
    collection = json.loads(contents.data)
    titles = [item["title"] for item in collection["items"]]
    more = len(titles) > _SAMPLE_ROWS or "next" in collection
    return {"sample": {"name": family.name, "titles": titles[:_SAMPLE_ROWS], "more": more}}

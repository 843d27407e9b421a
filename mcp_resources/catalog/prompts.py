"""A prompt from the admin, as the function that a site could have written."""

import re
from typing import Annotated, Any

import msgspec
from django.http import HttpRequest

from mcp_resources.catalog.problems import Mistake
from mcp_resources.content import ResourceURI
from mcp_resources.functions import Function
from mcp_resources.models import Prompt
from mcp_resources.policies import Policy, Public, SignedIn
from mcp_resources.signatures import Signature

PLACEHOLDER = re.compile(r"\{([A-Za-z][A-Za-z0-9_]*)\}")


class Argument(msgspec.Struct):
    name: str
    description: str = ""
    required: bool = False
    resource: bool = False


class _Staff(Policy):
    def has_access(self, request: HttpRequest, model: Any) -> bool:
        return bool(getattr(request.user, "is_staff", False))


class _Member(Policy):
    def __init__(self, group: str) -> None:
        self.group = group

    def has_access(self, request: HttpRequest, model: Any) -> bool:
        user: Any = request.user
        return bool(user.groups.filter(name=self.group).exists())


def stored_prompt(prompt: Prompt) -> Function:
    """Raises Mistake."""
    audiences = {
        "public": Public(),
        "signed_in": SignedIn(),
        "staff": _Staff(),
        "group": _Member(prompt.group),
    }

    def render(request: HttpRequest, /, **values: str) -> str:
        # One pass, so that braces in a value stay text.
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), prompt.text)

    try:
        function = Function(
            "prompt",
            render,
            audiences[prompt.audience],
            prompt.name,
            prompt.title or None,
            prompt.description,
            stored=True,
        )
        function.signature = Signature(
            (
                argument.name,
                Annotated[
                    ResourceURI if argument.resource else str,
                    msgspec.Meta(description=argument.description),
                ],
                msgspec.NODEFAULT if argument.required else "",
            )
            for argument in msgspec.convert(prompt.arguments, list[Argument])
        )
    except (KeyError, ValueError, TypeError) as error:
        raise Mistake(
            "E023", f"The prompt is damaged: {error}", "Correct it in the admin and save."
        ) from None
    return function

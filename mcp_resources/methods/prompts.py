from typing import Annotated, Any, get_args, get_origin

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.http import Http404

from mcp_resources import uris
from mcp_resources.content import Embedded, Message, ResourceURI
from mcp_resources.functions import Function
from mcp_resources.methods.blocks import block
from mcp_resources.methods.context import Context
from mcp_resources.methods.resources import one_page
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading.reader import Reader


def list_prompts(context: Context, call: Call) -> JSON:
    reader = context.reader
    usable = filter(reader.may_use, reader.catalog.prompts.values())
    return one_page(call, "prompts", [_entry(prompt) for prompt in usable])


def _entry(prompt: Function) -> JSON:
    signature = prompt.signature
    arguments = [
        {"name": name, "required": name in signature.required}
        | ({"description": schema["description"]} if schema.get("description") else {})
        for name, schema in signature.properties.items()
    ]
    return prompt.entry() | {"arguments": arguments}


def find_prompt(reader: Reader, name: str) -> Function:
    prompt = reader.catalog.prompts.get(name) or reader.catalog.prompts.get(name.strip().lower())
    if prompt is None or not reader.may_use(prompt):
        raise InvalidParams(f"Unknown prompt {shown(name)}. prompts/list has the names.")
    return prompt


def takes_resource(prompt: Function, name: str) -> bool:
    kind = prompt.signature.types[name]
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    return ResourceURI in (kind, *get_args(kind)) or name.rpartition("_")[2] == "uri"


def get_prompt(context: Context, call: Call) -> JSON:
    reader = context.reader
    prompt = find_prompt(reader, jsonrpc.text(call.params, "name"))
    given = jsonrpc.mapping(call.params, "arguments")
    # Clients send "" for an optional argument that was left blank.
    required = prompt.signature.required
    arguments = prompt.signature.bind({n: v for n, v in given.items() if v != "" or n in required})

    messages: list[Any] = []
    for name, value in arguments.items():
        if isinstance(value, str) and (value or name in required):  # noqa: SIM102
            if takes_resource(prompt, name) or _is_resource(reader, value):
                arguments[name] = jsonrpc.checked_text(value.strip(), name)
                # Read before the function runs, which must never see a URI that is hidden.
                messages.append(_message(reader, Embedded(arguments[name])))
    try:
        returned = prompt(context.request, arguments)
    except (Http404, ObjectDoesNotExist, PermissionDenied):
        raise InvalidParams("The arguments name something that does not exist.") from None
    for item in returned if isinstance(returned, list | tuple) else [returned]:
        message = _message(reader, item)
        if message["content"]["type"] != "resource" or message not in messages:
            messages.append(message)
    about = {"description": str(prompt.description)} if prompt.description else {}
    return about | {"messages": messages}


def _is_resource(reader: Reader, value: str) -> bool:
    # By scheme, so that a hidden family is not told from one that does not exist.
    scheme, separator, rest = value.strip().partition("://")
    ours = scheme.lower() in {uris.SCHEME, *reader.catalog.templates} - {"http", "https"}
    return bool(separator) and ours and len(rest.split()) == 1


def _message(reader: Reader, item: Any) -> JSON:
    message = item if isinstance(item, Message) else Message(item)
    return {"role": message.role, "content": block(reader, message.content)}

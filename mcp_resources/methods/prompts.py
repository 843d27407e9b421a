from typing import Any, get_args

from mcp_resources import uris
from mcp_resources.content import Embedded, Message, ResourceURI
from mcp_resources.functions import Function
from mcp_resources.methods.blocks import block, explained
from mcp_resources.methods.context import Context
from mcp_resources.methods.resources import one_page
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading.reader import Reader

MAX_RESOURCES = 20


def list_prompts(context: Context, call: Call) -> JSON:
    reader = context.reader
    usable = filter(reader.may_use, reader.catalog.prompts.values())
    return one_page(
        call, "prompts", [_entry(prompt) for prompt in sorted(usable, key=lambda one: one.name)]
    )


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
    return _holds_uris(prompt.signature.types[name]) or name.rpartition("_")[2] == "uri"


def _holds_uris(kind: Any) -> bool:
    return kind is ResourceURI or any(map(_holds_uris, get_args(kind)))


def get_prompt(context: Context, call: Call) -> JSON:
    reader = context.reader
    prompt = find_prompt(reader, jsonrpc.text(call.params, "name"))
    given = jsonrpc.mapping(call.params, "arguments")
    # Clients send "" for an argument that was left blank.
    arguments = prompt.signature.bind({n: v for n, v in given.items() if str(v).strip()})
    named: list[str] = []

    def checked(name: str, value: Any) -> Any:
        if type(value) in (list, tuple, set, frozenset):
            return type(value)(checked(name, item) for item in value)
        is_text = isinstance(value, str) and value
        if is_text and (takes_resource(prompt, name) or _is_resource(reader, value)):
            named.append(value := jsonrpc.checked_text(value.strip(), name))
        return value

    arguments = {name: checked(name, value) for name, value in arguments.items()}
    if len(named) > MAX_RESOURCES:
        raise InvalidParams(f"A prompt takes at most {MAX_RESOURCES} resources.")
    # Read before the function runs, which must never see a URI that is hidden.
    messages = [_message(reader, Embedded(uri)) for uri in dict.fromkeys(named)]
    try:
        returned = prompt(context.request, arguments)
    except Exception as error:
        if reason := explained(error):
            raise InvalidParams(reason) from None
        raise
    items = returned if isinstance(returned, list | tuple) else [returned]
    for message in (_message(reader, item) for item in items if item is not None):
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

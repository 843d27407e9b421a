from collections.abc import Mapping
from itertools import islice

from mcp_resources import typed
from mcp_resources.conf import conf
from mcp_resources.functions import Function
from mcp_resources.methods.blocks import explained
from mcp_resources.methods.context import Context
from mcp_resources.methods.prompts import find_prompt, takes_resource
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, shown
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading import finding, links
from mcp_resources.reading.finding import MAX_COMPLETIONS, Offer
from mcp_resources.reading.projection import linked
from mcp_resources.reading.reader import Reader


def complete(context: Context, call: Call) -> JSON:
    reader = context.reader
    ref, argument = (jsonrpc.mapping(call.params, key) for key in ("ref", "argument"))
    name, text = jsonrpc.text(argument, "name"), jsonrpc.text(argument, "value", "")
    known = jsonrpc.mapping(jsonrpc.mapping(call.params, "context"), "arguments")
    for key, value in known.items():
        jsonrpc.checked_text(value, shown(key))

    if ref.get("type") == "ref/prompt":
        prompt = find_prompt(reader, jsonrpc.text(ref, "name"))
        values, more = _of_function(reader, prompt, name, text, known)
    elif ref.get("type") == "ref/resource":
        values, more = _of_template(reader, jsonrpc.text(ref, "uri"), name, text, known)
    else:
        raise InvalidParams('ref.type must be "ref/prompt" or "ref/resource".')
    more = more or len(values) > MAX_COMPLETIONS
    total = {} if more else {"total": len(values)}
    return {"completion": {"values": values[:MAX_COMPLETIONS], **total, "hasMore": more}}


def _of_template(
    reader: Reader, template: str, name: str, text: str, known: Mapping[str, str]
) -> Offer:
    function = reader.catalog.resources.get(template)
    if function and reader.may_use(function):
        return _of_function(reader, function, name, text, known)
    for family in reader.catalog.families.values():
        own = template == family.resource.uri
        is_row = own or template == f"{family.uri}/{family.key.template}"
        if not is_row and template != f"{family.uri}{{?search,cursor}}":
            continue
        access = reader.access(family)
        if access and (not own or links.shows_own_uri(access, access.fields)):
            if not is_row:
                return Offer([])
            return finding.complete_variable(reader, access, own, name, text, known)
    raise InvalidParams(f"Unknown template {shown(template)}. resources/templates/list has them.")


def _of_function(
    reader: Reader, function: Function, name: str, text: str, known: Mapping[str, str]
) -> Offer:
    if name in function.complete:
        return _from_completer(reader, function, name, text, known)
    if name not in function.signature.types:
        names = ", ".join(function.signature.types) or "none"
        raise InvalidParams(f"Unknown argument {shown(name)}. The arguments are: {names}.")
    if function.kind == "prompt" and takes_resource(function, name):
        return finding.complete_uri(reader, text.strip())
    choices = map(str, function.signature.choices(name))
    return Offer([choice for choice in choices if typed.folded(text) in typed.folded(choice)])


def _from_completer(
    reader: Reader, function: Function, name: str, text: str, known: Mapping[str, str]
) -> Offer:
    try:
        found = function.complete[name](reader.request, text, known)
        # A row becomes its URI, or nothing if it is hidden: its __str__ may hold hidden fields.
        values = linked(reader, list(islice(found, conf.MAX_SCANNED)))
    except Exception as error:
        if explained(error):
            return Offer([])
        raise
    return Offer([str(one.get("uri", one) if isinstance(one, dict) else one) for one in values])

import logging
from typing import Any

import msgspec
from django.db import DataError, InterfaceError, OperationalError, transaction
from django.db.models import Model
from django.utils.functional import Promise

from mcp_resources.conf import conf
from mcp_resources.content import ToolError
from mcp_resources.functions import Function
from mcp_resources.methods import read_tools
from mcp_resources.methods.blocks import CONTENT, block, explained, text_block
from mcp_resources.methods.context import Context
from mcp_resources.methods.resources import one_page
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams, NotFound, ProtocolError, shown
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading.contents import dumps
from mcp_resources.reading.deadline import Deadline
from mcp_resources.reading.projection import linked
from mcp_resources.reading.reader import Reader

logger = logging.getLogger("mcp_resources")


def list_tools(context: Context, call: Call) -> JSON:
    reader = context.reader
    tools = [*read_tools.TOOLS.values(), *filter(reader.may_use, reader.catalog.tools.values())]
    entries = [
        tool.entry() | {"inputSchema": tool.signature.schema, "annotations": tool.annotations}
        for tool in sorted(tools, key=lambda tool: tool.name)
    ]
    return one_page(call, "tools", entries)


def call_tool(context: Context, call: Call) -> JSON:
    reader = context.reader
    name = jsonrpc.text(call.params, "name").strip()
    given = jsonrpc.mapping(call.params, "arguments")
    built_in = read_tools.TOOLS.get(name.lower())
    tool = reader.catalog.tools.get(name) or built_in
    if tool is None or not (tool is built_in or reader.may_use(tool)):
        raise InvalidParams(f"Unknown tool {shown(name)}. tools/list has the names.")
    try:
        arguments = tool.signature.bind(given)
        if tool is not built_in:
            return _call_site_tool(reader, tool, arguments)
        with Deadline():
            return _result(reader, tool(reader.request, arguments))
    except NotFound as error:
        return _error(
            f"There is nothing at {shown(error.data['uri'], 300)}. Use a URI from a result."
        )
    except ProtocolError as error:
        # As a result, so that the model sees it and can correct its call.
        return _error(error.message)
    except DataError:
        logger.warning("The database refused a value in a call of %s.", name, exc_info=True)
        return _error("A value or a total is out of the database's range. Change the filters.")


def _call_site_tool(reader: Reader, tool: Function, arguments: dict[str, Any]) -> JSON:
    committed: list[JSON] = []
    try:
        # The result is made inside, so that an error always means that nothing was changed.
        with transaction.atomic(using=tool.using):
            transaction.on_commit(lambda: committed.append(result), using=tool.using)
            value = tool(reader.request, arguments)
            if transaction.get_rollback(using=tool.using):
                raise RuntimeError("The tool returned, but its transaction has to be rolled back.")
            result = _result(Reader(reader.request), value)
            if len(jsonrpc.encode(result)) > 2 * conf.MAX_FILE_BYTES:
                raise ToolError("The result is too large to send.")
            return result
    except Exception as error:
        if not committed:
            return _refusal(tool, error)
        # Told of a failure, the model would do it all again.
        logger.exception("An on_commit callback of the tool %s failed.", tool.name)
        return committed[0]


def _refusal(tool: Function, error: Exception) -> JSON:
    if message := explained(error):
        return _error(message)
    if isinstance(error, ProtocolError | OperationalError | InterfaceError):
        raise error
    logger.error("The tool %s failed.", tool.name, exc_info=error)
    return _error("The tool failed, and changed nothing. The site's log has the cause.")


def _error(message: str) -> JSON:
    return {"content": [text_block(message)], "isError": True}


def _result(reader: Reader, value: Any) -> JSON:
    """Data goes out both as text and as ``structuredContent``: some clients read only one."""
    if isinstance(value, read_tools.JSONText):
        return {"content": [text_block(value[:])], "structuredContent": msgspec.Raw(value.encode())}
    if value is None:
        return {"content": [text_block("Done.")]}
    is_mixed = isinstance(value, list | tuple) and any(isinstance(v, CONTENT) for v in value)
    result: JSON = {"content": []}
    for item in [one for one in value if one is not None] if is_mixed else [value]:
        if isinstance(item, (str, Promise, Model, *CONTENT)):
            result["content"].append(block(reader, item))
            continue
        data = linked(reader, item)
        # The 2025 revisions allow only an object there.
        result.setdefault("structuredContent", data if isinstance(data, dict) else {"result": data})
        result["content"].append(text_block(dumps(data)))
    return result

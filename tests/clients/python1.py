"""One visit to the demo with the official Python client 1.x. Prints what it saw, as JSON."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import httpx
from mcp import ClientSession, McpError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def visit(order, hidden, url=None, token=None, **process):
    updates, errors = asyncio.Queue(), []

    async def hear(message):
        if isinstance(message, Exception):
            errors.append(repr(message))
        elif isinstance(message.root, types.ResourceUpdatedNotification):
            updates.put_nowait(str(message.root.params.uri))

    async def status():
        return json.loads((await client.read_resource(order)).contents[0].text)["fields"]["status"]

    async with AsyncExitStack() as stack:
        if url:
            http = httpx.AsyncClient(
                headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
            )
            transport = streamable_http_client(
                url, http_client=await stack.enter_async_context(http)
            )
        else:
            transport = stdio_client(StdioServerParameters(**process))
        read, write, *_ = await stack.enter_async_context(transport)
        client = await stack.enter_async_context(ClientSession(read, write, message_handler=hear))
        await client.initialize()
        await client.send_ping()

        resources = [str(one.uri) for one in (await client.list_resources()).resources]
        note = next(uri for uri in resources if uri.startswith("notes://"))
        review = types.PromptReference(type="ref/prompt", name="review_note")
        templates = (await client.list_resource_templates()).resourceTemplates
        prompt = await client.get_prompt("review_note", {"uri": note})
        completed = await client.complete(review, {"name": "uri", "value": "Watering rota"})
        found = await client.call_tool("search", {"query": "FS-1017"})
        seen = {
            "resources": resources,
            "templates": [one.uriTemplate for one in templates],
            "tools": [one.name for one in (await client.list_tools()).tools],
            "prompts": [one.name for one in (await client.list_prompts()).prompts],
            "messages": [one.content.type for one in prompt.messages],
            "completed": completed.completion.values,
            "found": found.structuredContent["results"][0]["id"],
            "before": await status(),
        }
        try:
            await client.read_resource(hidden)
        except McpError as error:
            seen["refused"] = error.error.data

        await client.subscribe_resource(order)
        await client.call_tool("cancel_order", {"number": "FS-1017"})
        seen |= {"updated": await updates.get(), "after": await status(), "errors": errors[:]}
        await client.unsubscribe_resource(order)
    return seen


if __name__ == "__main__":
    print(json.dumps(asyncio.run(visit(**json.loads(sys.argv[1])))))

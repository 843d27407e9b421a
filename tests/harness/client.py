from contextlib import asynccontextmanager


@asynccontextmanager
async def mcp_client(url, token=None, *, headers=None, **options):
    """The official client, connected to `url` with its cache off. `options` go to `Client`."""
    # Imported here because the SDK is slow to load and most tests do without it.
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    credentials = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(
        headers={**credentials, **(headers or {})},
        timeout=httpx2.Timeout(30, read=120),
        trust_env=False,
    ) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, **{"cache": None, **options}) as client:
            yield client

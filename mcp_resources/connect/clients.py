"""Copy-ready set-up for each client."""

import json
import shlex
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

PLACEHOLDER = "YOUR_TOKEN"

_MAX_NAME = 24  # Cursor allows 60 characters for the server's name and a tool's together.


class Setup(NamedTuple):
    client: str
    where: str
    text: str
    then: str = ""


def server_key(name: str) -> str:
    """A name that every client accepts, and that needs no quoting in TOML or a shell."""
    slug = slugify(name.replace(".", " ").replace(":", " ").replace("_", " "))
    return slug[:_MAX_NAME].strip("-") or "site"


@sensitive_variables()
def setups(name: str, url: str, token: str | None) -> list[Setup]:
    """With no token, the client signs in by OAuth."""
    key, bearer = server_key(name), f"Bearer {token}"
    headers = {"headers": {"Authorization": bearer}} if token else {}
    header = f' --header "Authorization: {bearer}"' if token else ""
    add, server = "mcp add --transport http", f"--scope user {key} {shlex.quote(url)}"
    toml = f"[mcp_servers.{key}]\nurl = {json.dumps(url)}"
    if token:
        toml += f'\nhttp_headers = {{ Authorization = "{bearer}" }}'

    def then(command: str) -> str:
        return "" if token else _("Then sign in with %(command)s.") % {"command": command}

    terminal = _("Run this in a terminal.")
    return [
        Setup("Claude Code", terminal, f"claude {add} {server}{header}", then("/mcp")),
        *([_bridged(key, url, bearer)] if token else _connectors(url)),
        Setup(
            "VS Code",
            _("Run “MCP: Open User Configuration” from the Command Palette, and add this."),
            _json("servers", key, {"type": "http", "url": url, **headers}),
        ),
        Setup(
            "Cursor", _file("~/.cursor/mcp.json"), _json("mcpServers", key, {"url": url, **headers})
        ),
        Setup("Codex", _file("~/.codex/config.toml"), toml, then(f"codex mcp login {key}")),
        Setup("Gemini CLI", terminal, f"gemini {add}{header} {server}", then(f"/mcp auth {key}")),
    ]


def _bridged(key: str, url: str, bearer: str) -> Setup:
    # The header's space is kept out of the arguments, which are mangled on Windows.
    arguments = ["-y", "mcp-remote", url, "--header", "Authorization:${AUTH_HEADER}"]
    if urlsplit(url).scheme == "http":
        arguments.append("--allow-http")
    entry = {"command": "npx", "args": arguments, "env": {"AUTH_HEADER": bearer}}
    return Setup(
        "Claude Desktop",
        _("Open Settings, Developer, Edit Config, and add this. It needs Node.js."),
        _json("mcpServers", key, entry),
        _("Then restart Claude Desktop."),
    )


def _connectors(url: str) -> list[Setup]:
    public = _("The site must be reachable from the internet, by HTTPS.")
    claude = _("Open Customize, Connectors, and add a custom connector with this URL.")
    chatgpt = _("Turn on developer mode in the settings, and add this URL with OAuth.")
    return [
        Setup(_("Claude Desktop and claude.ai"), claude, url, public),
        Setup("ChatGPT", chatgpt, url, public),
    ]


def _file(path: str) -> str:
    return _("Add this to %(path)s.") % {"path": path}


def _json(section: str, key: str, entry: dict[str, Any]) -> str:
    return json.dumps({section: {key: entry}}, indent=2)

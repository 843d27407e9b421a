"""Each kind of work: what it asks, and what the answer must be."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from benchmarks.calls import BenchmarkError
from benchmarks.site.wide import data
from benchmarks.wide.caller import LEGACY, Caller, content_of

WIDE = "django://wide"
TICKET = f"{WIDE}/ticket/1"
TITLE = data.item(1, 1)["title"]
PAGES = "django://wagtailcore/page"
PICKER = "/admin/mcp_resources/exposure/"
POLICIES = {
    "ticket": "Owner",
    "where": "Where",
    "members": "To-many Owner",
    "via": "Via",
    "guardian": "Guardian",
    "either": "Owner or Via or Guardian",
    "admin": "SameAsAdmin, plain",
    "rowadmin": "SameAsAdmin, by row",
    "object": "ObjectPermission",
}


class Work(NamedTuple):
    name: str
    ask: Callable[[Caller], Any]
    answer: Any  # Or a function of the site's size.

    def run(self, caller: Caller) -> None:
        found = self.ask(caller)
        wanted = self.answer(caller.size) if callable(self.answer) else self.answer
        if found != wanted:
            raise BenchmarkError(f"Got {str(found)[:200]}, not {str(wanted)[:200]}.")


def keys(items: list[Any], name: str = "uri") -> list[int]:
    return [int(item[name].rpartition("/")[2]) for item in items]


def mine(size: int) -> list[int]:
    return data.mine(data.ROWS * size)


def newest(count: int) -> Callable[[int], list[int]]:
    return lambda size: mine(size)[:count]


def needles(size: int) -> list[int]:
    return [key for key in mine(size) if key % 1000 == 1]


def listed(uri: str, caller: Caller) -> list[int]:
    return keys(caller.read(uri)["items"])


def queried(caller: Caller, **arguments: Any) -> list[int]:
    return keys(caller.tool("query", **arguments)["items"])


def completed(caller: Caller, ref: dict[str, str], name: str, value: str) -> list[str]:
    result = caller.call("completion/complete", ref=ref, argument={"name": name, "value": value})
    return result["completion"]["values"]


def complete_uri(caller: Caller, value: str) -> list[str]:
    return completed(caller, {"type": "ref/prompt", "name": "review"}, "uri", value)


def methods() -> Iterator[Work]:
    def uris(size: int) -> list[str]:
        return [f"{WIDE}/ticket/{key}" for key in mine(size)[: 20 * size]]

    def attached(caller: Caller) -> bool:
        return TITLE in json.dumps(
            caller.call("prompts/get", name="review", arguments={"uri": TICKET})
        )

    def complete_key(caller: Caller) -> list[int]:
        template = {"type": "ref/resource", "uri": f"{WIDE}/ticket/{{pk}}"}
        return [int(key) for key in completed(caller, template, "pk", "needle")]

    def follow(caller: Caller) -> list[str]:
        return caller.listen(resourceSubscriptions=uris(caller.size))["resourceSubscriptions"]

    yield Work(
        "server/discover", lambda c: LEGACY in c.call("server/discover")["supportedVersions"], True
    )
    yield Work("tools/list", lambda c: len(c.walk("tools/list", "tools")), 7)
    yield Work("prompts/list", lambda c: len(c.walk("prompts/list", "prompts")), 1)
    yield Work("prompts/get, with a row", attached, True)
    yield Work("resources/list, whole", lambda c: len(c.walk("resources/list", "resources")), 1000)
    yield Work("resources/read, a function", lambda c: c.read("wide://square/9"), {"square": 81})
    yield Work("completion/complete, a key", complete_key, needles)
    yield Work("completion/complete, a URI", lambda c: len(complete_uri(c, "item")), 100)
    yield Work("subscriptions/listen, 20 or 200 rows", follow, uris)
    lists = {"resourcesListChanged": True, "toolsListChanged": True, "promptsListChanged": True}
    yield Work("subscriptions/listen, the lists", lambda c: c.listen(**lists), lists)


def legacy() -> Iterator[Work]:
    def subscribe(caller: Caller) -> list[Any]:
        return [
            caller.legacy(f"resources/{verb}", uri=TICKET) for verb in ("subscribe", "unsubscribe")
        ]

    def fetch(caller: Caller) -> str:
        result = caller.legacy("tools/call", name="fetch", arguments={"id": TICKET})
        return result["structuredContent"]["title"]

    def batch(caller: Caller) -> list[int]:
        uris = [f"{WIDE}/ticket/{key}" for key in mine(caller.size)[: 5 * caller.size]]
        return keys(caller.batch(uris))

    yield Work("initialize", lambda c: c.initialize()["protocolVersion"], LEGACY)
    yield Work("ping", lambda c: c.legacy("ping"), {})
    yield Work(
        "resources/read",
        lambda c: content_of(c.legacy("resources/read", uri=TICKET))["title"],
        TITLE,
    )
    yield Work(
        "resources/list, a page", lambda c: len(c.legacy("resources/list")["resources"]), 100
    )
    yield Work("tools/list", lambda c: len(c.legacy("tools/list")["tools"]), 7)
    yield Work("tools/call, fetch", fetch, TITLE)
    yield Work("resources/subscribe, then unsubscribe", subscribe, [{}, {}])
    yield Work("A batch of 5 or 50 reads", batch, lambda size: mine(size)[: 5 * size])


def tools() -> Iterator[Work]:
    def by_state(caller: Caller) -> dict[str, int]:
        result = caller.tool("aggregate", family="wide.ticket", function="count", group_by="state")
        return {group["group"]: group["value"] for group in result["groups"]}

    def by_day(caller: Caller) -> int:
        asked = {"function": "sum", "field": "points", "group_by": "due", "period": "day"}
        groups = caller.tool("aggregate", family="wide.ticket", **asked)["groups"]
        return sum(int(group["value"]) for group in groups)

    def by_points(size: int) -> list[int]:
        return sorted(mine(size), key=lambda key: data.item(key, size)["points"])[:25]

    done = [
        {"field": "state", "value": "done"},
        {"field": "title", "op": "contains", "value": "it"},
    ]
    yield Work("describe", lambda c: "wide.ticket" in str(c.tool("describe")), True)
    yield Work(
        "describe, one family",
        lambda c: "labels" in str(c.tool("describe", family="wide.task")),
        True,
    )
    yield Work("search, many hits", lambda c: len(c.tool("search", query="item")["results"]), 50)
    yield Work("search, no hit", lambda c: c.tool("search", query="absent")["results"], [])
    yield Work("fetch", lambda c: c.tool("fetch", id=TICKET)["title"], TITLE)
    yield Work(
        "query, filtered",
        partial(queried, family="wide.ticket", filters=done),
        lambda size: [key for key in mine(size) if key % 3 == 2][:25],
    )
    yield Work(
        "query, ordered", partial(queried, family="wide.ticket", order_by=["points"]), by_points
    )
    yield Work(
        "aggregate, by a choice",
        by_state,
        lambda size: Counter(data.STATES[key % 3] for key in mine(size)),
    )
    yield Work("aggregate, by day", by_day, lambda size: sum(key % 13 for key in mine(size)))
    yield Work(
        "The site's own, with 100 or 1,000 numbers",
        lambda c: c.tool("total", numbers=[2] * 100 * c.size)["total"],
        lambda size: 200 * size,
    )


def callers() -> Iterator[Work]:
    def start(caller: Caller) -> str:
        caller.start_stdio()
        return read(caller)

    def read(caller: Caller) -> str:
        return content_of(caller.stdio("resources/read", uri=TICKET))["title"]

    def page(caller: Caller) -> list[int]:
        return keys(content_of(caller.stdio("resources/read", uri=f"{WIDE}/ticket"))["items"])

    for kind in ("token", "session", "oauth"):
        yield Work(f"A row, by {kind}", lambda c, kind=kind: c.read(TICKET, kind)["title"], TITLE)
    yield Work("stdio, from its start to a first row", start, TITLE)
    yield Work("stdio, a row", read, TITLE)
    yield Work("stdio, a page", page, newest(100))


def policies() -> Iterator[Work]:
    def count(family: str, caller: Caller) -> int:
        return caller.tool("aggregate", family=f"wide.{family}", function="count")["value"]

    for family, policy in POLICIES.items():
        uri = f"{WIDE}/{family}"
        yield Work(f"{policy}: a row", lambda c, uri=uri: c.read(f"{uri}/1")["title"], TITLE)
        yield Work(f"{policy}: a page", partial(listed, uri), newest(100))
        if family in ("rowadmin", "object"):  # Which refuse to count so many.
            yield Work(f"{policy}: a search", partial(listed, f"{uri}?search=needle"), needles)
        else:
            yield Work(f"{policy}: a count", partial(count, family), lambda size: len(mine(size)))
    yield Work("ModelPermission: a row", lambda c: c.read(f"{WIDE}/permitted/1")["title"], TITLE)


def links() -> Iterator[Work]:
    def labels(caller: Caller) -> int:
        return len(caller.read(f"{WIDE}/task/{mine(caller.size)[0]}")["fields"]["labels"])

    def first(family: str, caller: Caller) -> int:
        return keys(caller.read(f"{WIDE}/{family}")["items"][0]["fields"]["tasks"])[0]

    def tasks(family: str, caller: Caller) -> list[int]:
        return keys(caller.read(f"{WIDE}/{family}/1")["fields"]["tasks"])

    def where(field: str, op: str, value: Any) -> Callable[[Caller], list[int]]:
        filters = [{"field": field, "op": op, "value": value}]
        return partial(queried, family="wide.task", filters=filters, fields=["title"])

    def by_project(caller: Caller) -> int:
        asked = {"family": "wide.task", "function": "count", "group_by": "project"}
        return len(caller.tool("aggregate", **asked)["groups"])

    def top(size: int) -> int:
        return mine(size)[0]

    yield Work("A row with 5 or 50 labels", labels, lambda size: data.LABELS_EACH * size + 1)
    yield Work("A page of such rows", lambda c: listed(f"{WIDE}/task", c)[:5], newest(5))
    yield Work("A page of projects, with their tasks", partial(first, "project"), top)
    yield Work("A page of labels, with their tasks", partial(first, "label"), top)
    for family, kind in (("board", "reverse key"), ("label", "many-to-many")):
        yield Work(f"5,000 or 50,000 by {kind}: the row", partial(tasks, family), newest(100))
        yield Work(
            f"5,000 or 50,000 by {kind}: a page",
            lambda c, family=family: listed(f"{WIDE}/{family}/1/tasks", c)[:5],
            newest(5),
        )
    yield Work("query, by a to-many link", where("labels", "eq", 1), newest(25))
    yield Work("query, by a link's title", where("project", "contains", "project"), newest(25))
    yield Work("query, by a null link", where("parent", "is_null", True), [1])
    yield Work(
        "aggregate, by a link", by_project, lambda size: len(data.mine(data.PROJECTS * size))
    )


def long_values() -> Iterator[Work]:
    def whole(uri: str, caller: Caller) -> str:
        parts = [caller.read(f"{WIDE}/paper/{uri}")]
        while "next" in parts[-1]:
            parts.append(caller.read(parts[-1]["next"]))
        return "".join(part["text"] for part in parts)

    def field(key: int, name: str, caller: Caller) -> Any:
        return caller.read(f"{WIDE}/paper/{key}")["fields"][name]

    def part(uri: str, caller: Caller) -> str:
        return caller.read(f"{WIDE}/paper/{uri}?offset=40000")["text"][:12]

    yield Work("0.2 or 2 MB of text: the row", lambda c: field(1, "body", c)[:12], "Line 0000000")
    yield Work("0.2 or 2 MB of text: a part", partial(part, "1/body"), "Line 0001000")
    yield Work("0.2 or 2 MB of text: every part", partial(whole, "1/body"), data.text)
    yield Work("9 or 90 KB of HTML: the row", lambda c: field(2, "html", c)[:9], "## Part 0")
    yield Work(
        "50 or 500 KB of JSON: the row",
        lambda c: [*c.read(f"{WIDE}/paper/3")["truncated"]],
        ["records"],
    )
    yield Work(
        "50 or 500 KB of JSON: every part",
        lambda c: json.loads(whole("3/records", c)),
        data.records,
    )
    yield Work("A page of these rows", partial(listed, f"{WIDE}/paper"), [4, 3, 2, 1])
    yield Work(
        "A file of 0.4 or 4 MB",
        lambda c: base64.b64decode(c.read(f"{WIDE}/paper/4/scan")),
        data.blob,
    )
    yield Work("A text file of 0.2 or 2 MB: every part", partial(whole, "4/transcript"), data.text)
    yield Work("A text file: a part", partial(part, "4/transcript"), "Line 0001000")


def wagtail() -> Iterator[Work]:
    def last(size: int) -> int:
        return data.FIRST_ARTICLE + data.ARTICLES * size - 1

    def links_in(key: int, caller: Caller) -> bool:
        return f"({PAGES}/{last(caller.size)})" in caller.read(f"{PAGES}/{key}")

    yield Work("A short page", lambda c: "**bold**" in c.read(f"{PAGES}/{last(c.size)}"), True)
    yield Work(
        "A page of 40 or 400 blocks, all with links", partial(links_in, data.FIRST_ARTICLE), True
    )
    yield Work(
        "A page with 50 or 500 children", lambda c: "Article 30" in c.read(f"{PAGES}/2"), True
    )
    yield Work("The collection", lambda c: listed(PAGES, c)[0], last)
    yield Work(
        "A search, one hit", partial(listed, f"{PAGES}?search=needle"), lambda size: [last(size)]
    )
    yield Work("A search, many hits", lambda c: listed(f"{PAGES}?search=bold", c)[0], last)


def shows(name: str, path: str, words: str, /, credential: str = "superuser", **form: Any) -> Work:
    return Work(name, lambda caller: words in caller.page(path, credential, **form), True)


def pages() -> Iterator[Work]:
    add = f"{PICKER}add/?model=wide.task"
    form = {
        "name": "wide.tried",
        "enabled": "on",
        "fields": ["title", "labels", "project"],
        "title_field": "title",
        "policy": "signed_in",
        "ttl_ms": 0,
        "preview_user": "user1",
        "_preview": "1",
        "conditions-TOTAL_FORMS": 0,
        "conditions-INITIAL_FORMS": 0,
    }
    yield shows("The picker", PICKER, "wide.ticket")
    yield shows("An exposure's form", add, "labels")
    yield shows("Its preview", add, f"{WIDE}/tried/", **form)
    yield shows("Its suggestions of users", f"{PICKER}users/?q=user49", "user49")
    yield shows("A prompt's form", "/admin/mcp_resources/prompt/add/", "<form")
    yield shows("Tokens, 10 or 100", "/admin/mcp_resources/token/", "Laptop")
    yield shows("Activity, 5,000 or 50,000", "/admin/mcp_resources/activity/", "ping")
    yield shows("The connect page", "/mcp/connect/", "Laptop", "session")


def families() -> Iterator[Work]:
    """On sites of 3 and 300 families, each with 250 rows for the caller."""

    def listing(caller: Caller) -> bool:
        uris = {entry["uri"] for entry in caller.walk("resources/list", "resources")}
        return len(uris) == min(1000, caller.site.families * (len(mine(1)) + 1))

    def templates(caller: Caller) -> int:
        found = caller.walk("resources/templates/list", "resourceTemplates")
        return len(found) - 2 * caller.site.families

    changes = {"resourcesListChanged": True}
    yield Work("resources/list, whole", listing, True)
    yield Work("resources/templates/list, whole", templates, 1)
    yield Work("subscriptions/listen, the list", lambda c: c.listen(**changes), changes)
    yield Work("tools/list", lambda c: len(c.walk("tools/list", "tools")), 7)
    yield Work("describe", lambda c: "wide.extra0" in str(c.tool("describe")), True)
    yield Work("search, many hits", lambda c: len(c.tool("search", query="item")["results"]), 50)
    yield Work("search, no hit", lambda c: c.tool("search", query="absent")["results"], [])
    yield Work("completion/complete, a URI", lambda c: len(complete_uri(c, "item")), 100)
    yield shows("The picker", PICKER, "wide.extra0")
    yield shows("An exposure's form", f"{PICKER}add/?model=wide.task", "labels")
    yield shows("The connect page", "/mcp/connect/", "Laptop", "session")


GROUPS = {
    "Methods": methods,
    "The 2025 revisions": legacy,
    "Tools": tools,
    "Credentials and stdio": callers,
    "Policies": policies,
    "Links": links,
    "Long values and files": long_values,
    "Wagtail": wagtail,
    "The admin and connect pages": pages,
}

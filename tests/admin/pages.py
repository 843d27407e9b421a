"""The admin's pages, used as a browser with no JavaScript would use them."""

import json

from bs4 import BeautifulSoup
from django import test
from django.contrib.admin.utils import quote
from django.contrib.auth.models import Permission, User

from mcp_resources.models import Exposure

OVERVIEW = "/admin/mcp_resources/exposure/"


class Page:
    def __init__(self, client, url, response):
        self.client, self.url, self.response = client, url, response
        self.status = response.status_code
        self.saved = self.status == 302
        self.html = BeautifulSoup(response.content, "html.parser")
        for template in self.html.select("template"):
            template.decompose()

    def text(self, selector="#content"):
        return " ".join(" ".join(n.get_text(" ") for n in self.html.select(selector)).split())

    @property
    def errors(self):
        return self.text(".errorlist")

    def offered(self, name):
        nodes = self.html.select(f'input[name="{name}"], select[name="{name}"] option')
        return [node["value"] for node in nodes if node["value"]]

    def values(self):
        found = {}
        for node in self.html.select("#content form :is(input, select, textarea)[name]"):
            kind = node.get("type")
            if node.name == "select":
                value = (node.select_one("[selected]") or node.option or {}).get("value", "")
            elif node.name == "textarea":
                value = node.text.removeprefix("\n")
            elif kind == "submit" or (
                kind in ("checkbox", "radio") and not node.has_attr("checked")
            ):
                continue
            else:
                value = node.get("value", "on" if kind == "checkbox" else "")
            found.setdefault(node["name"], []).append(value)
        return found

    def submit(self, button="_save", *, conditions=(), arguments=(), **changes):
        """False unticks a box. Conditions and arguments go into the form's blank lines."""
        data = self.values() | {button: "1"}
        lines = [dict(zip(("field", "op", "value"), one, strict=False)) for one in conditions]
        for prefix, added in (("conditions", lines), ("arguments", arguments)):
            for offset, line in enumerate(added):
                index = int(data[f"{prefix}-INITIAL_FORMS"][0]) + offset
                data |= {f"{prefix}-{index}-{key}": value for key, value in line.items()}
        data = {name: value for name, value in (data | changes).items() if value is not False}
        return Page(self.client, self.url, self.client.post(self.url, data))

    def confirm(self, **changes):
        [answer] = self.offered("confirm_public")
        return self.submit(confirm_public=answer, **changes)

    def preview(self, username="", **changes):
        return self.submit("_preview", preview_user=username, **changes)

    @property
    def previewed(self):
        return [button.text for button in self.html.select("[name=_preview_row]")]

    @property
    def document(self):
        return json.loads(self.html.select_one("#mcp-document").text)


class Visitor:
    def __init__(self, user, overview=OVERVIEW, **defaults):
        self.user, self.overview = user, overview
        self.client = test.Client(enforce_csrf_checks=True, **defaults)
        self.client.force_login(user)

    def get(self, url):
        return Page(self.client, url, self.client.get(url))

    def add(self, model):
        return self.get(f"{self.overview}add/?model={model}")

    def limit(self, family):
        return self.get(f"{self.overview}add/?family={family}")

    def open(self, name, page="change"):
        return self.get(f"{self.overview}{quote(name)}/{page}/")

    def line(self, title):
        rows = self.get(self.overview).html.select(".mcp-app tbody tr")
        [row] = [row for row in rows if title in row.th.stripped_strings]
        return " ".join(row.get_text(" ").split())


def staff(name, *codenames):
    user = User.objects.create_user(name, is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


def expose(name, fields, policy="signed_in", **options):
    options.setdefault("model", name)
    return Exposure.objects.create(name=name, fields=fields, policy=policy, **options)

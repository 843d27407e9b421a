"""Small pieces of Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from markdownify import MarkdownConverter

# Only what would change the text's meaning, so that prose and addresses stay as they were typed.
_MARKUP = re.compile(
    r"[\\`*\[\]]|<(?=[A-Za-z/!?])|(?<!\w)_|_(?!\w)|^(?=#+ |>|~~~)[#>~]", re.MULTILINE
)


def escape(text: Any) -> str:
    return _MARKUP.sub(r"\\\g<0>", str(text))


def plain(text: Any) -> str:
    """An editor's plain text."""
    return escape("\n".join(line.strip() for line in str(text).strip().splitlines()))


def one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.splitlines() if line.strip())


def link(text: str, uri: str) -> str:
    target = re.sub(r"[\s()<>]", lambda found: f"%{ord(found[0]):02X}", uri)
    return f"[{one_line(text)}]({target})"


def reference(target: dict[str, Any] | None, *, image: bool = False) -> str:
    """A row's link. An image that has no family still has its alt text."""
    if not target:
        return ""
    title = one_line(plain(target["title"]))
    if "uri" not in target:
        return f"(Image: {title})" if title else ""
    return "!" * image + link(title, target["uri"])


def paragraphs(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(items: Iterable[str]) -> str:
    lines = []
    for item in filter(None, items):
        first, *rest = item.splitlines()
        lines += [f"- {first}", *(line and f"  {line}" for line in rest)]
    return "\n".join(lines)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    cells = ([one_line(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: Any) -> str:
        return escape(text)

    def convert_img(self, el: Any, text: str, parent_tags: Any) -> str:
        alt = one_line(escape(el.get("alt", "")))
        return f"!{link(alt, el['src'])}" if el.get("src") else alt

    def convert_iframe(self, el: Any, text: str, parent_tags: Any) -> str:
        return f"\n\n{embed(el['src'])}\n\n" if el.get("src") else ""


def embed(url: str) -> str:
    return link("Embedded media", url)


def from_html(html: str) -> str:
    return str(_Converter(heading_style="ATX", bullets="-").convert(html)).strip()

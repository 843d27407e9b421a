"""Rich text and StreamField as Markdown.

It is written from the stored data. Wagtail's own rendering would follow links to hidden pages,
query for each block, create renditions and fetch embeds.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.utils.choices import flatten_choices
from django.utils.html import format_html
from wagtail import blocks
from wagtail.blocks.field_block import BaseChoiceBlock
from wagtail.fields import StreamField
from wagtail.rich_text import features
from wagtail.rich_text.rewriters import FIND_A_TAG, FIND_EMBED_TAG, extract_attrs

from mcp_resources.contrib.wagtail import markdown as md
from mcp_resources.contrib.wagtail.references import References
from mcp_resources.contrib.wagtail.schema import IMAGE, inherits

_IMAGE_BLOCK = "wagtail.images.blocks.ImageBlock"
_EMBED_BLOCK = "wagtail.embeds.blocks.EmbedBlock"
_TABLE = "wagtail.contrib.table_block.blocks.TableBlock"
_TYPED_TABLE = "wagtail.contrib.typed_table_block.blocks.BaseTypedTableBlock"

# Wagtail has no heading or attributed quote of its own, so these go by the names that sites use.
_HEADING = re.compile(
    r"(section_?|sub_?)?(heading|headline|header|title|h([1-6]))(_?text|_?block)?"
)
_LEVEL = re.compile(r"h([1-6])")
_TEXT = (blocks.CharBlock, blocks.TextBlock)


def field_markdown(field: Any, value: Any, references: References) -> str:
    writer = _Writer(references)
    if isinstance(field, StreamField):
        return writer.block(field.stream_block, list(value.raw_data))
    return writer.rich_text(value or "")


def parts(block: Any, raw: Any) -> Iterator[tuple[Any, Any]]:
    """The blocks directly inside one, each with its stored value."""
    if isinstance(block, blocks.BaseStreamBlock):
        for child in raw:
            if child["type"] in block.child_blocks:
                yield block.child_blocks[child["type"]], child["value"]
    elif isinstance(block, blocks.ListBlock):
        for item in raw:
            wrapped = isinstance(item, dict) and item.get("type") == "item" and "value" in item
            yield block.child_block, item["value"] if wrapped else item
    elif isinstance(block, blocks.BaseStructBlock) and isinstance(raw, dict):
        yield from ((child, raw.get(name)) for name, child in block.child_blocks.items())
    elif inherits(type(block), _TYPED_TABLE):
        for row in raw["rows"]:
            for column, value in zip(raw["columns"], row["values"], strict=True):
                yield block.child_blocks[column["type"]], value


class _Writer:
    def __init__(self, references: References) -> None:
        self.references = references
        self._choices: dict[int, dict[str, Any]] = {}

    def rich_text(self, source: str) -> str:
        html = FIND_EMBED_TAG.sub(self._embed_tag, FIND_A_TAG.sub(self._link_tag, source))
        return "" if self.references.collecting else md.from_html(html)

    def _link_tag(self, tag: re.Match[str]) -> str:
        attributes = extract_attrs(tag[1])
        if "linktype" not in attributes or "href" in attributes:
            return tag[0]
        link = self._target(features.get_link_types().get(attributes["linktype"]), attributes)
        return format_html('<a href="{}">', link["uri"]) if link and "uri" in link else "<a>"

    def _embed_tag(self, tag: re.Match[str]) -> str:
        attributes = extract_attrs(tag[1])
        kind = attributes.get("embedtype")
        if kind == "media":
            return format_html('<iframe src="{}"></iframe>', attributes.get("url", ""))
        link = self._target(features.get_embed_types().get(kind), attributes)
        if link is None:
            return ""
        if kind != "image":
            return format_html('<a href="{}">{}</a>', link.get("uri", ""), link["title"])
        alt = attributes.get("alt", "")
        if "uri" in link:
            return format_html('<p><img src="{}" alt="{}"></p>', link["uri"], alt)
        return format_html("<p>(Image: {})</p>", alt) if alt else ""

    def _target(self, handler: Any, attributes: dict[str, str]) -> dict[str, Any] | None:
        with suppress(NotImplementedError):  # A handler need not stand for a model.
            if handler:
                return self.references.link(handler.get_model(), attributes.get("id"))
        return None

    def block(self, block: Any, raw: Any) -> str:
        """The block as it stands in running text."""
        if hasattr(block, "to_markdown"):
            return str(block.to_markdown(raw))
        text = self._value(block, raw)
        if not text:
            return ""
        if isinstance(block, blocks.CharBlock) and (name := _HEADING.fullmatch(block.name.lower())):
            return _heading(text, name[3] or (3 if name[0].startswith("sub") else 2))
        return f"{block.label}: {text}" if block.name and _needs_label(block) else text

    def _value(self, block: Any, raw: Any) -> str:
        kind = type(block)
        if hasattr(block, "to_markdown"):
            return str(block.to_markdown(raw))
        if raw is None or raw in ("", [], {}):
            return ""
        if isinstance(block, blocks.RichTextBlock | blocks.RawHTMLBlock):
            return self.rich_text(raw)
        if isinstance(block, blocks.ChooserBlock):
            link = self.references.link(block.model_class, raw)
            return md.reference(link, image=inherits(block.model_class, IMAGE))
        if inherits(kind, _IMAGE_BLOCK):
            return self._image(block, raw)
        if inherits(kind, _EMBED_BLOCK):
            return md.embed(raw)
        if inherits(kind, _TABLE):
            return self._table(block, raw)
        if inherits(kind, _TYPED_TABLE):
            return self._typed_table(block, raw)
        if isinstance(block, blocks.BaseStreamBlock):
            return md.paragraphs(self.block(*part) for part in parts(block, raw))
        if isinstance(block, blocks.ListBlock):
            return md.bullets(self._value(*part) for part in parts(block, raw))
        if isinstance(block, blocks.BaseStructBlock):
            return self._struct(block, raw)
        return self._scalar(block, raw)

    def _scalar(self, block: Any, raw: Any) -> str:
        if isinstance(block, BaseChoiceBlock):
            if id(block) not in self._choices:  # They may come from a query.
                choices: Any = flatten_choices(block.field.choices)
                self._choices[id(block)] = {str(key): label for key, label in choices}
            keys = raw if isinstance(raw, list) else [raw]
            return md.plain(", ".join(str(self._choices[id(block)].get(str(k), k)) for k in keys))
        if isinstance(raw, bool):
            return "yes" if raw else "no"
        if isinstance(raw, dict | list):
            return ""  # The data of a block that we do not know may hold the keys of hidden rows.
        text = md.plain(raw)
        return _quote(text) if isinstance(block, blocks.BlockQuoteBlock) else text

    def _image(self, block: Any, raw: Any) -> str:
        if not isinstance(raw, dict):  # Saved when the block was a plain chooser.
            return self._value(block.child_blocks["image"], raw)
        link = self.references.link(block.child_blocks["image"].model_class, raw.get("image"))
        if link and (raw.get("decorative") or raw.get("alt_text")):
            link = link | {"title": "" if raw.get("decorative") else raw["alt_text"]}
        return md.reference(link, image=True)

    def _struct(self, block: Any, raw: Any) -> str:
        children = [
            (child, value) for child, value in parts(block, raw) if child.name != "settings"
        ]
        said = [(c, v) for c, v in children if not isinstance(c, BaseChoiceBlock) and v]
        texts = [self._value(c, v) for c, v in said if isinstance(c, _TEXT)]
        names = [block.name.lower(), type(block).__name__.lower()]
        if texts and len(texts) == len(said):
            if len(texts) == 1 and any(map(_HEADING.fullmatch, names)):
                levels = (_LEVEL.fullmatch(str(value).lower()) for _, value in children)
                return _heading(texts[0], next((level[1] for level in levels if level), 2))
            if any("quot" in name for name in names):
                source = ", ".join(texts[1:])
                return _quote(md.paragraphs([texts[0], source and f"— {source}"]))
        return md.paragraphs(self._member(child, value) for child, value in children)

    def _member(self, block: Any, raw: Any) -> str:
        """A struct's child. A bare line of text there means little without its label."""
        if not isinstance(block, blocks.CharBlock) or hasattr(block, "to_markdown"):
            return self.block(block, raw)
        text = self._value(block, raw)
        if _HEADING.fullmatch(block.name.lower()):
            return text and f"**{text}**"
        return text and f"{block.label}: {text}"

    def _table(self, block: Any, raw: Any) -> str:
        write = self.rich_text if block.is_html_renderer() else md.plain
        data = raw.get("data") or []
        rows = [["" if cell is None else write(str(cell)) for cell in row] for row in data]
        if not any(map(any, rows)):
            return ""
        head = rows.pop(0) if raw.get("first_row_is_table_header") else [""] * len(rows[0])
        return md.paragraphs([md.plain(raw.get("table_caption") or ""), md.table(head, rows)])

    def _typed_table(self, block: Any, raw: Any) -> str:
        head = [md.plain(column["heading"]) for column in raw["columns"]]
        if not head:
            return ""
        cells = [self._value(*part) for part in parts(block, raw)]
        rows = [cells[start : start + len(head)] for start in range(0, len(cells), len(head))]
        return md.paragraphs([md.plain(raw.get("caption") or ""), md.table(head, rows)])


def _needs_label(block: Any) -> bool:
    if isinstance(block, blocks.ChooserBlock):
        return not inherits(block.model_class, IMAGE)
    speaks = isinstance(block, (*_TEXT, blocks.RichTextBlock, blocks.RawHTMLBlock))
    is_figure = inherits(type(block), _EMBED_BLOCK) or inherits(type(block), _TABLE)
    return isinstance(block, blocks.FieldBlock) and not speaks and not is_figure


def _heading(text: str, level: Any) -> str:
    return f"{'#' * int(level)} {md.one_line(text)}"


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())

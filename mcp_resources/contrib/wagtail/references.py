"""Links to the rows that content refers to, found with one lookup for each model."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from django.core.exceptions import ValidationError

from mcp_resources.contrib.wagtail import schema, visibility

T = TypeVar("T")
Link = dict[str, Any]


class References:
    def __init__(self, request: Any, alias: str) -> None:
        self.request = request
        self.alias = alias
        self.collecting = True
        self._wanted: dict[Any, set[Any]] = defaultdict(set)
        self._found: dict[Any, dict[Any, Link]] = {}

    def resolved(self, write: Callable[["References"], T]) -> T:
        """Call ``write`` once to learn what it refers to, and again with the links in hand."""
        write(self)
        self._found = {model: self._load(model, keys) for model, keys in self._wanted.items()}
        self.collecting = False
        return write(self)

    def link(self, model: Any, key: Any) -> Link | None:
        """None if the row is hidden or gone. An image's title is its default alt text."""
        if issubclass(model, schema.Page):
            model = schema.Page
        try:
            key = model._meta.pk.to_python(key)
        except ValidationError:
            return None
        if self.collecting and key is not None:
            self._wanted[model].add(key)
        return self._found.get(model, {}).get(key)

    def _load(self, model: Any, keys: set[Any]) -> dict[Any, Link]:
        links: dict[Any, Link] = self.request.mcp_reader.links(model, keys)
        if schema.inherits(model, schema.IMAGE):
            # Alt text is part of the page, so it is there even if images have no family.
            images = model._default_manager.using(self.alias).filter(pk__in=keys)
            for image in visibility.published(self.request, images):
                links[image.pk] = links.get(image.pk, {}) | {"title": image.default_alt_text}
        return links

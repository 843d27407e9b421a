"""What the site has declared in code. The catalog compiles it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Model


class Registry:
    def __init__(self) -> None:
        self.families: list[tuple[type[Model], type[Any]]] = []
        self.functions: list[Any] = []
        self.bases: list[tuple[type[Model], type[Any]]] = []
        self.version = 0

    def add(self, entries: list[Any], entry: Any) -> None:
        entries.append(entry)
        self.version += 1

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Set the site's families and functions aside for a block, as a test would."""
        saved = self.families, self.functions, self.bases
        self.families, self.functions, self.bases = [], [], list(self.bases)
        self.version += 1
        try:
            yield
        finally:
            self.families, self.functions, self.bases = saved
            self.version += 1


registry = Registry()

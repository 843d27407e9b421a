"""Declaring a family: a model as exposed."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from mcp_resources.policies import Policy
from mcp_resources.registry import registry

Declaration = TypeVar("Declaration", bound="type[ModelResource]")


class ModelResource:
    """Subclass and ``register``. One instance serves every request, so keep no state on it."""

    fields: Sequence[str] = ()
    policy: Policy | None = None

    name: str | None = None
    description: str = ""
    title_field: str | None = None
    search_fields: Sequence[str] = ()
    list_fields: Sequence[str] | None = None
    html_fields: Sequence[str] = ()
    last_modified_field: str | None = None
    uri: str | None = None
    with_url: bool = False
    template_name: str | None = None
    serializer_class: type[Any] | None = None
    ttl_ms: int = 0
    cache_scope: str = "private"
    depends_on: Sequence[type[Model] | str] = ()

    def __init__(self, model: type[Model]) -> None:
        self.model = model

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """The rows that the policy chooses from."""
        return self.model._default_manager.all()

    def get_fields(self, request: HttpRequest) -> Iterable[str]:
        """Those of ``fields`` that this caller may see."""
        return self.fields

    def search(self, request: HttpRequest, queryset: QuerySet[Any], text: str) -> Any:
        """Override to use a search engine. Return the matching queryset, rows or keys.

        Hidden rows are dropped from the answer. Match only on text that the caller may read.
        """
        raise NotImplementedError

    def prepare(self, request: HttpRequest, rows: list[Any], fields: Sequence[str]) -> None:
        """Called with visible rows before their methods are, to load what those need at once."""

    def get_url(self, request: HttpRequest, obj: Any) -> str | None:
        """The row's web address, asked for only under ``with_url``."""
        url = obj.get_absolute_url()
        return request.build_absolute_uri(url) if url else None

    def render(self, document: dict[str, Any]) -> str:
        """Override to serve a row as Markdown, made from its redacted document alone."""
        raise NotImplementedError

    # The rest is for bases (see register_base), which adapt a whole kind of model.

    def get_policy(self) -> Policy | None:
        """The policy in force. A base adds its own conditions to ``self.policy`` here."""
        return self.policy

    def get_method(self, name: str) -> Callable[..., Any] | None:
        """What computes the field, if the model's own value is not to be used."""
        method = None if hasattr(ModelResource, name) else getattr(self, name, None)
        return method if inspect.isroutine(method) else None

    def get_extra_fields(self) -> Sequence[str]:
        """Methods of this class that the picker offers as fields."""
        return ()

    def get_suggested_fields(self) -> Sequence[str]:
        """Fields that the picker ticks at first."""
        return ()

    def get_withheld_fields(self) -> Sequence[str]:
        """Fields that the picker neither offers nor accepts."""
        return ()

    def get_suggested_policy(self) -> str:
        """The ``Exposure.policy`` that the picker starts with."""
        return "admin"

    def can_be_picked(self) -> bool:
        """Whether the admin may expose this model at all."""
        return True

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(ModelResource, method)


def register(*models: type[Model]) -> Callable[[Declaration], Declaration]:
    """Expose each model as a family, as the decorated ``ModelResource`` says."""
    return _recorder("families", models)


def register_base(*models: type[Model]) -> Callable[[Declaration], Declaration]:
    """Make the decorated class a base of every family over these models or their subclasses.

    It exposes nothing. It applies to families from code and from the admin alike.
    """
    return _recorder("bases", models)


def _recorder(kind: str, models: Sequence[Any]) -> Callable[[Declaration], Declaration]:
    """Nothing is refused here: a mistake is a system check's to report."""

    def record(declaration: Declaration) -> Declaration:
        for model in models or [None]:
            registry.add(getattr(registry, kind), (model, declaration))
        return declaration

    if len(models) == 1 and is_declaration(models[0]):  # The decorator has no parentheses.
        registry.add(getattr(registry, kind), (None, models[0]))
    return record


def is_model(candidate: Any) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, Model)


def is_declaration(candidate: Any) -> bool:
    return isinstance(candidate, type) and issubclass(candidate, ModelResource)


def instantiate(
    model: type[Model], declaration: type[ModelResource] = ModelResource
) -> ModelResource:
    """The declaration for this model, on top of the bases that apply; later ones come first."""
    bases = dict.fromkeys(base for kind, base in reversed(registry.bases) if kind in model.__mro__)
    classes = [declaration, *bases]
    needed = [
        one
        for one in dict.fromkeys(classes)
        if not any(other is not one and issubclass(other, one) for other in classes)
    ]
    if len(needed) > 1:
        names = {"__module__": declaration.__module__, "__doc__": declaration.__doc__}
        needed = [type(declaration.__name__, tuple(needed), names)]
    return needed[0](model)

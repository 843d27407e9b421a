"""Everything that is served, and everything that is wrong with what was declared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from django.apps import apps
from django.db.models import Model

from mcp_resources.catalog.exposures import narrowed_family, picked_family
from mcp_resources.catalog.family import Family, default_name, family_name
from mcp_resources.catalog.functions import check_function
from mcp_resources.catalog.problems import Mistake, Problem, noting
from mcp_resources.catalog.prompts import stored_prompt
from mcp_resources.families import instantiate, is_declaration, is_model
from mcp_resources.functions import Function
from mcp_resources.models import Exposure, Prompt
from mcp_resources.policies import Via
from mcp_resources.registry import registry
from mcp_resources.uris import Template


class Catalog:
    def __init__(self, exposures: Sequence[Exposure] = (), prompts: Sequence[Prompt] = ()) -> None:
        self.exposures = {exposure.name.lower(): exposure for exposure in exposures}
        self.stored_prompts = prompts
        self.problems: dict[str, list[Problem]] = defaultdict(list)
        """By family name, or by "tool <name>" and the like."""
        self.declared: dict[str, Family] = {}
        """The families in code, before the admin narrows them or turns them off."""
        self.families: dict[str, Family] = {}
        self.resources: dict[str, Function] = {}
        self.prompts: dict[str, Function] = {}
        self.tools: dict[str, Function] = {}
        self.templates: dict[str, list[tuple[Template, Family | Function]]] = defaultdict(list)
        """By scheme, fixed URIs first."""
        self._by_model: dict[type[Model], list[Family]] = {}

        self._add_families()
        self._add_functions()
        self._add_templates()
        self.problems = defaultdict(list, {k: found for k, found in self.problems.items() if found})

    def _add_families(self) -> None:
        for model, declaration in registry.families:
            with noting(self.problems[_label(model, declaration)]):
                _check_registration(model, declaration)
                if model._meta.abstract or model._meta.swapped:
                    raise Mistake("E001", "The model is abstract or swapped.", "Register another.")
                family = Family(instantiate(model, declaration))
                if self.declared.setdefault(family.name, family) is not family:
                    raise Mistake("E001", "The name is taken.", "Give each family its own name.")
        for model, base in registry.bases:
            with noting(self.problems[f"base {getattr(base, '__name__', base)}"]):
                _check_registration(model, base)
        for name in sorted({*self.declared, *self.exposures}):
            exposure = self.exposures.get(name)
            with noting(self.problems[name]):
                if exposure is None:
                    family = self.declared[name]
                elif name in self.declared:
                    family = narrowed_family(self.declared[name], exposure)
                else:
                    family = picked_family(exposure)
                if family.name != name:
                    raise Mistake("E001", "The name is not valid.", 'Write it like "blog.draft".')
                self.problems[name] += family.problems
                if not self.errors(name) and (exposure is None or exposure.enabled):
                    self.families[name] = family

    def _add_functions(self) -> None:
        for function in sorted(registry.functions, key=lambda one: str(one.uri or one.name)):
            key = str(function.uri or function.name)
            served = {"resource": self.resources, "prompt": self.prompts, "tool": self.tools}
            with noting(self.problems[f"{function.kind} {key}"]):
                check_function(function)
                if served[function.kind].setdefault(key, function) is not function:
                    raise Mistake("E016", "It is declared twice.", "Rename or remove one.")
        for prompt in self.stored_prompts:
            with noting(self.problems[f"stored prompt {prompt.name}"]):
                if prompt.name in self.prompts:
                    raise Mistake("E023", "A prompt in code has this name.", "Rename this one.")
                if prompt.enabled:
                    self.prompts[prompt.name] = stored_prompt(prompt)
        self.prompts = dict(sorted(self.prompts.items()))

    def _add_templates(self) -> None:
        owners: list[tuple[str, Template, Family | Function]] = [
            (f"resource {uri}", function.template, function)
            for uri, function in self.resources.items()
        ]
        owners += [(n, f.own_uri.template, f) for n, f in self.families.items() if f.own_uri]
        for label, template, owner in sorted(owners, key=lambda entry: bool(entry[1].variables)):
            rivals = [
                other
                for other, holder in self.templates[template.scheme]
                if template.overlaps(other) and not _is_special_case(other, holder, owner)
            ]
            if not rivals:
                self.templates[template.scheme].append((template, owner))
                continue
            message = f"{template.text!r} overlaps {rivals[0].text!r}."
            self.problems[label].append(Problem("E010", message, "Make a fixed part differ."))
            if isinstance(owner, Family):
                del self.families[label]
            else:
                del self.resources[owner.uri]

    def errors(self, name: str) -> list[Problem]:
        return [problem for problem in self.problems.get(name, ()) if problem.is_error]

    def replacing(self, exposure: Exposure) -> "Catalog":
        """The catalog as it would be if this exposure were saved."""
        exposures = self.exposures | {exposure.name.lower(): exposure}
        return Catalog(list(exposures.values()), self.stored_prompts)

    def families_of(self, model: type[Model]) -> list[Family]:
        """The families that may hold a row of this model under the same key, closest first."""
        if model not in self._by_model:
            related = [f for f in self.families.values() if _shares_rows(f.model, model)]
            related.sort(key=lambda f: (f.model is not model, f.name != default_name(f.model)))
            self._by_model[model] = related
        return self._by_model[model]

    @cached_property
    def claimed(self) -> set[Any]:
        """The concrete models that have a family, served or not.

        What stands in for a missing family must not do so for one that is off or broken.
        """
        labels = {exposure.model.lower() for exposure in self.exposures.values()}
        models = [model for model in apps.get_models() if default_name(model) in labels]
        models += [model for model, _ in registry.families if is_model(model)]
        return {model._meta.concrete_model for model in models}

    def parent_family(self, model: type[Model], name: str | None) -> Family | None:
        """The one family whose readers ``Via`` follows. With a choice, none is guessed."""
        name = name or default_name(model)
        related = self.families_of(model)
        if name in self.declared or name in self.exposures or name != default_name(model):
            return next((family for family in related if family.name == name), None)
        # Counted with those that are off, so that turning one off cannot hand over to another.
        known = {n for n, f in self.declared.items() if _shares_rows(f.model, model)}
        known |= {n for n, e in self.exposures.items() if e.model.lower() == default_name(model)}
        return related[0] if len(related) == 1 and known <= {related[0].name} else None

    def notices(self, family: Family) -> Iterator[Problem]:
        """What a family needs from other families and does not get."""
        for name, field in family.fields.items():
            if field.target and not self.families_of(field.target):
                yield Problem(
                    "W001",
                    f"{name!r} is left out unless {field.target._meta.label} is exposed too.",
                    "Expose that model, in code or in the admin, or remove the field.",
                )
        for name, remote, _ in family.search_fields:
            targets = self.families_of(family.fields[name].target) if remote else []
            if targets and not any(remote in target.fields for target in targets):
                message = f"'{name}__{remote}' is never searched: {remote!r} is not exposed."
                yield Problem("W003", message, f"Add it to the fields of {targets[0].name}.")
        for policy in family.policy.parts():
            if isinstance(policy, Via) and not self._reaches_a_parent(family, policy, (family,)):
                yield Problem(
                    "W002",
                    f"{policy!r} admits nobody unless its parent has one family, with no loop.",
                    'Expose the parent model. If it has several families, pass family="app.name".',
                )

    def _reaches_a_parent(self, family: Family, via: Via, seen: tuple[Family, ...]) -> bool:
        target = family.model._meta.get_field(via.relation).related_model
        parent = self.parent_family(target, via.family)
        return (
            parent is not None
            and parent not in seen
            and any(
                not isinstance(part, Via) or self._reaches_a_parent(parent, part, (*seen, parent))
                for part in parent.policy.parts()
            )
        )


def _label(model: Any, declaration: Any) -> str:
    if is_model(model):
        return family_name(model, getattr(declaration, "name", None))
    return getattr(declaration, "__name__", repr(declaration))


def _check_registration(model: Any, declaration: Any) -> None:
    if not is_model(model) or not is_declaration(declaration):
        raise Mistake(
            "E001",
            f"{declaration!r} cannot be registered for {model!r}.",
            "Write @register(Article), with the model's class, over a subclass of ModelResource.",
        )


def _is_special_case(earlier: Template, holder: object, owner: object) -> bool:
    """A function's fixed URI may stand inside another function's template, and wins."""
    functions = isinstance(holder, Function) and isinstance(owner, Function)
    return functions and not earlier.variables and bool(owner.template.variables)  # type: ignore[attr-defined]


def key_chain(model: Any) -> list[Any]:
    """The model's concrete model, then each parent whose key it shares."""
    chain = [model._meta.concrete_model]
    while (link := chain[-1]._meta.pk.remote_field) and link.parent_link:
        chain.append(link.model._meta.concrete_model)
    return chain


def _shares_rows(one: type[Model], two: type[Model]) -> bool:
    return one._meta.concrete_model in key_chain(two) or two._meta.concrete_model in key_chain(one)

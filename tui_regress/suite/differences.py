"""How two sides differ in what they are sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tui_regress.suite.prompt_parts import templates
from tui_regress.suite.schema import Prompt, SuiteSpec
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import content_hash

_ADDRESS = {"id", "model", "base_url", "headers", "request", "answer_path"}


@dataclass(frozen=True)
class ChangedValue:
    name: str
    before: Any
    after: Any
    """None where it is not set."""


@dataclass(frozen=True)
class SideDifferences:
    """It is false when there are none."""

    prompts: list[ChangedValue] = field(default_factory=list)
    """The `system` and `user` templates, as texts."""
    parameters: list[ChangedValue] = field(default_factory=list)
    toolset: list[ChangedValue] = field(default_factory=list)
    """`tools`, `response_schema` and `max_steps`."""
    address: list[ChangedValue] = field(default_factory=list)
    """The model and its endpoint. Only for a baseline from another commit, whose name hides it."""

    @property
    def changes(self) -> list[ChangedValue]:
        return [*self.address, *self.prompts, *self.parameters, *self.toolset]

    def __bool__(self) -> bool:
        return bool(self.changes)


def changed_values(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[ChangedValue]:
    return [
        ChangedValue(name, before.get(name), after.get(name))
        for name in {**before, **after}
        # The hash tells `true` from 1, which `==` does not.
        if content_hash(before.get(name)) != content_hash(after.get(name))
    ]


def prompt_changes(before: Prompt, after: Prompt) -> list[ChangedValue]:
    """A part that is left out is the same as its default."""
    return changed_values(templates(before), templates(after))


def differences(baseline: Side, candidate: Side, spec: SuiteSpec) -> SideDifferences:
    old, new = baseline.settings, candidate.settings
    toolsets = [side.toolset_in(spec).model_dump(mode="json") for side in (baseline, candidate)]
    addresses = [settings.model_dump(include=_ADDRESS) for settings in (old, new)]
    return SideDifferences(
        prompts=prompt_changes(old.prompt, new.prompt),
        parameters=changed_values(old.params, new.params),
        toolset=changed_values(*toolsets),
        address=changed_values(*addresses) if baseline.commit else [],
    )


def same_address(a: Side, b: Side) -> bool:
    return a.settings.model_dump(include=_ADDRESS) == b.settings.model_dump(include=_ADDRESS)

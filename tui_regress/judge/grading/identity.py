"""One judge: a model, a prompt and settings. A calibration holds for exactly one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tui_regress.checks.judged import JudgeSettings
from tui_regress.judge.items import Item, lot
from tui_regress.judge.labels import Label
from tui_regress.providers.families import is_movable_alias, model_family
from tui_regress.records import LIMIT_NAMES, Scale
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import content_hash

PROMPT_VERSION = 1
"""Raise it with any change to the wording in `prompt`: that makes every calibration stale."""

_ANSWER_TOKENS = 2048
_THINKING_TOKENS = 8192
_ADAPTIVE = {"thinking": {"type": "adaptive"}}
_THINKING: dict[str, dict[str, Any]] = {
    "anthropic": _ADAPTIVE,
    "bedrock": _ADAPTIVE,
    "vertex": _ADAPTIVE,
    "openai-responses": {"reasoning": {"effort": "medium"}},
}


@dataclass(frozen=True)
class Judge:
    check: str
    side: Side
    settings: JudgeSettings
    pairwise: bool
    rubric: str = ""
    """The suite's template. It is empty where each item brings its own rubric."""
    threshold: float | None = None
    pool: tuple[Label, ...] = ()
    """The labels shown as examples."""
    scale: Scale | None = None

    @cached_property
    def params(self) -> dict[str, Any]:
        """What the user wrote wins over what a switch adds."""
        own = self.side.settings.params | self.settings.params
        added: dict[str, Any] = {}
        if not own.keys() & set(LIMIT_NAMES):
            added["max_tokens"] = _THINKING_TOKENS if self.settings.thinking else _ANSWER_TOKENS
        if self.settings.thinking:
            added |= _THINKING.get(self.side.provider, {"reasoning_effort": "medium"})
        return added | own

    @property
    def calls_per_item(self) -> int:
        """A pair is shown in both orders, unless `swap` is off."""
        return 2 if self.pairwise and self.settings.swap != "none" else 1

    def examples_for(self, item: Item) -> list[Label]:
        """Never an answer to the question being judged, which would give the verdict away."""
        return [label for label in self.pool if label.item.input != item.input]

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that can change a verdict. Hashes stand for long or private values."""
        settings, model = self.settings, self.side.settings
        examples = [(label.item.key, label.value, label.note) for label in self.pool]
        # Only where there is one, or every earlier calibration would go stale.
        scale = {"scale": list(self.scale)} if self.scale else {}
        return scale | {
            "model": model.id,
            "endpoint": content_hash([model.base_url, model.model])[:8],
            "params": self.params,
            "prompt": PROMPT_VERSION,
            "pairwise": self.pairwise,
            "rubric": settings.rubric and content_hash(self.rubric)[:8],
            "threshold": self.threshold,
            "reasoning_first": settings.reasoning_first,
            "reference": settings.reference,
            "instructions": settings.instructions,
            "swap": settings.swap if self.pairwise else None,
            "examples": bool(examples) and content_hash(examples)[:8],
            "thinking": settings.thinking,
        }

    @cached_property
    def fingerprint(self) -> str:
        return content_hash([self.check, self.identity])[:12]


def choose_examples(
    labels: Sequence[Label], check: str, wanted: int, scale: Scale | None = None
) -> tuple[Label, ...]:
    """The earliest dev labels of each kind in turn, so that later labelling changes nothing.

    An example is shown as text, so one that was labelled by its images would mislead.
    """
    own = (one for one in labels if (one.item.check, one.item.scale) == (check, scale))
    dev = [one for one in own if one.item.split == "dev" and not one.item.attachments]
    taken: dict[str, int] = {}
    ranked = []
    for label in sorted(dev, key=lambda one: one.at):
        taken[label.value] = taken.get(label.value, 0) + 1
        ranked.append((taken[label.value], label))
    chosen = [label for _, label in sorted(ranked, key=lambda pair: pair[0])[:wanted]]
    return tuple(sorted(chosen, key=lambda label: lot(label.item.key)))


def differences(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [name for name in after | before if before.get(name) != after.get(name)]


def cautions(judge: Side, sides: Sequence[Side]) -> Iterator[str]:
    """Reasons to doubt this model as the judge of these sides."""
    family = model_family(judge)
    kin = dict.fromkeys(side.name for side in sides if family and model_family(side) == family)
    if kin:
        yield (
            f"The judge {judge.name} is of the same family ({family}) as {' and '.join(kin)}; "
            "models tend to favour their own."
        )
    if is_movable_alias(judge):
        yield (
            f"The judge {judge.name} is an alias, which can move to another model without making "
            "its measurement stale; pin a dated ID."
        )

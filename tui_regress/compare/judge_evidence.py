"""What is known about the judges that a verdict rests on. `judge.evidence` supplies it."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class JudgeStanding:
    """One judge: a model with its prompt and settings."""

    name: str
    """How the verdict's reasons call it, such as `tone (anthropic:claude-haiku-5-5)`."""
    state: Literal["measured", "unmeasured", "stale"]
    kappa: float | None = None
    labels: int = 0
    detail: str = ""
    """Why it is unmeasured or stale, such as `it needs 4 more labelled fails`."""


@dataclass(frozen=True)
class CorrectedDifference:
    """The change in pass rate, corrected for the judge's mistakes by PPI++."""

    estimate: float
    interval: tuple[float, float]
    labelled: int


@dataclass(frozen=True)
class JudgeEvidence:
    judges: list[JudgeStanding]
    corrected: CorrectedDifference | None = None
    warnings: list[str] = field(default_factory=list)
    """Shown as notices."""
    calibrations: list[dict[str, Any]] = field(default_factory=list)
    """Each labelled judge's figures, as `judge.summary` renders them."""

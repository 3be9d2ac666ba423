"""The packaged trial: a small log, and a candidate whose answers to it were recorded."""

from pathlib import Path

from tui_regress import home
from tui_regress.suite.schema import Model
from tui_regress.suite.sides import Side

SAMPLE_LOG = Path("invoice-log")
SAMPLE_CANDIDATE = "smollm2-135m"
_RECORDING = "recorded:invoice-extraction/candidate.jsonl"


def sample_models(log: Path) -> dict[str, Model]:
    """What stands for a suite's `[models]`. Empty for any other log."""
    is_sample = log.resolve() == home.samples_dir() / "logs" / f"{SAMPLE_LOG}.jsonl"
    return {SAMPLE_CANDIDATE: Model(id=_RECORDING)} if is_sample else {}


def located(side: Side, log: Path) -> Side:
    """The recording's folder is kept apart from its ID, which reports and decisions show."""
    if (side.name, side.settings.id) == (SAMPLE_CANDIDATE, _RECORDING) and sample_models(log):
        return side.model_copy(update={"folder": home.samples_dir()})
    return side

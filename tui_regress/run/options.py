"""How a run is carried out. The options are stored with the run, so that a resume repeats them."""

from typing import Annotated

from pydantic import Field

from tui_regress.suite.schema import MAX_SAMPLES, Section

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 1000
DEFAULT_RETRIES = 4
DEFAULT_TIMEOUT_SECONDS = 15 * 60


class RunOptions(Section):
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES)] | None = None
    """Answers for each case; the suite's by default."""
    concurrency: Annotated[int, Field(ge=1, le=MAX_CONCURRENCY)] = DEFAULT_CONCURRENCY
    """Calls in flight, all sides and the judge together."""
    max_spend: Annotated[float, Field(ge=0)] | None = None
    """USD, over the run's whole life."""
    retries: Annotated[int, Field(ge=0, le=100)] = DEFAULT_RETRIES
    timeout: Annotated[float, Field(gt=0)] = DEFAULT_TIMEOUT_SECONDS
    """Seconds for one whole request."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """Run only this many cases, drawn across classes."""
    shard: tuple[int, int] | None = None
    """This job's number, from 1, and the number of jobs."""
    seed: int = 0
    """For the cases that `limit` draws and the order that `stop_early` takes."""
    cache: bool = False
    batch: bool = False
    stop_early: bool = False
    noise_floor: bool = False
    paced: bool = False
    """Slow a replay of recorded answers so that it can be watched."""
    baseline_from: str | None = None
    """The run that the baseline's answers were copied from. That side is never called."""

"""What a reviewer is told of a trial's progress. It is worded from a standing that is held back."""

from tui_regress.compare.trial import FEWEST_CASES, Standing
from tui_regress.stats.proportions import Interval
from tui_regress.text.numbers import count, roughly

FEWEST_TO_FORECAST = 5
_SCALES = (0.05, 0.1, 0.2, 0.5, 1.0)


def _roughly(number: int) -> str:
    return f"{roughly(max(number, 1)):,}"


def reviews_left(shown: Standing, held: int, waiting: int | None) -> str:
    """It counts down by one per review until the next batch is shown.

    `waiting` is given once the source has no more cases, since no more than those can come.
    """
    to_go = shown.reviews_to_go
    at_most = "" if waiting is None else f"at most {count(waiting, 'review')} to go"
    if shown.verdict:
        return "probably only a few reviews to go"
    if to_go is None or shown.reviewed < FEWEST_TO_FORECAST:
        return at_most or "too early to say how many reviews it takes"
    kinds = {reason.kind for reason in shown.open_questions}
    if kinds <= {"too-few-cases", "class-looks-worse"}:
        few = "too-few-cases" in kinds
        return f"a go also needs {FEWEST_CASES} cases" if few else "one class is still in doubt"
    if to_go.likely is None or (waiting is not None and to_go.likely - held > waiting):
        return at_most or "a close call, which may take very many reviews"
    few_left, likely = (_roughly(number - held) for number in (to_go.few, to_go.likely))
    about = f"about {likely} {'review' if likely == '1' else 'reviews'} to go"
    if to_go.many is None:
        return f"{about}, maybe far more" if waiting is None else about
    many = _roughly(to_go.many - held if waiting is None else min(to_go.many - held, waiting))
    return about if few_left == many else f"{about} ({few_left} to {many})"


def scale_for(interval: Interval) -> Interval:
    """It changes seldom, so that the interval is seen to shrink."""
    reach = next((scale for scale in _SCALES if scale >= max(map(abs, interval))), 1.0)
    return -reach, reach

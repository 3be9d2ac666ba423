"""Read the scores that checks gave. No answer's text is read."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tui_regress.compare.samples import PlacedScores, ScoreSamples
from tui_regress.records import UNIT_SCALE, Scale
from tui_regress.store.grades import GRADED
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile

_DECIDES = "SELECT 1 FROM json_each(g.results) WHERE json_extract(value, '$.decides') IS NULL"


class _Score(NamedTuple):
    side: int
    place: int
    score: float
    passed: bool


_ByScale = dict[Scale | None, list[_Score]]


def _by_check(run: RunFile, side: int) -> dict[str, _ByScale]:
    rows = run.db.execute(
        f"""SELECT json_extract(r.value, '$.check'), json_extract(r.value, '$.scale'),
                   side, position << 24 | sample, json_extract(r.value, '$.score') AS score,
                   json_extract(r.value, '$.status') = 'pass'
            FROM {GRADED}, json_each(g.results) r
            WHERE side IN (?, ?) AND g.results GLOB '*"score":*' AND score IS NOT NULL""",
        (BASELINE, side),
    )
    as_stored: defaultdict[tuple[str, str | None], list[_Score]] = defaultdict(list)
    for check, scale, *score in rows:
        as_stored[check, scale].append(_Score(*score))
    found: defaultdict[str, _ByScale] = defaultdict(lambda: defaultdict(list))
    for (check, scale), scores in as_stored.items():
        found[check][Scale(*map(float, json.loads(scale))) if scale else None] += scores
    return found


def _placed(scores: list[_Score], side: int) -> PlacedScores:
    """A sample that a check scored several times, as at each turn, has the mean."""
    own = [one for one in scores if one.side == side]
    places = np.array([one.place for one in own], np.int64)
    unique, row, times = np.unique(places, return_inverse=True, return_counts=True)
    return PlacedScores(unique, np.bincount(row, [one.score for one in own]) / times)


def _samples(scores: list[_Score], declared: Scale | None, side: int) -> ScoreSamples:
    values = [one.score for one in scores]
    start = declared or UNIT_SCALE
    ends = sorted([min(*start, *values), max(*start, *values)], reverse=start.best < start.worst)
    scale = Scale(*map(float, ends))
    return ScoreSamples(
        _placed(scores, BASELINE),
        _placed(scores, side),
        scale,
        scale_assumed=scale != declared,
        repeats_the_status=declared is None and all(one.score == one.passed for one in scores),
    )


def _named(check: str, by_scale: _ByScale) -> Iterator[tuple[str, Scale | None, list[_Score]]]:
    """Scores of one name on different scales have no common mean, so each is named apart."""
    declared = [scale for scale in by_scale if scale]
    if len(declared) < 2:
        yield check, next(iter(declared), None), [one for own in by_scale.values() for one in own]
        return
    for scale, scores in by_scale.items():
        ends = f" ({scale.worst:g} to {scale.best:g})" if scale else " (no scale)"
        yield check + ends, scale, scores


def read_scores(run: RunFile, side: int) -> dict[str, ScoreSamples]:
    """The baseline's and one candidate's, by the check's name."""
    return {
        name: _samples(scores, scale, side)
        for check, by_scale in _by_check(run, side).items()
        for name, scale, scores in _named(check, by_scale)
    }


def cases_that_cannot_fail(run: RunFile, side: int) -> list[int]:
    """The positions of those in which no check could have told a bad answer from a good one."""
    rows = run.db.execute(
        f"""SELECT DISTINCT position FROM {GRADED} WHERE side IN (?, ?)
            AND g.results GLOB '*"decides":false*' AND NOT EXISTS ({_DECIDES})""",
        (BASELINE, side),
    )
    return [position for (position,) in rows]

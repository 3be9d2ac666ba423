"""Choose the sides to compare, and pair their cases by id and content, never by position."""

from collections.abc import Sequence
from dataclasses import dataclass

from tui_regress.errors import Faults, UserError, did_you_mean
from tui_regress.interchange.sources import Entry, Source
from tui_regress.text.numbers import count, first_few
from tui_regress.text.safe import one_line

_LISTED_IDS = 8
_OTHER_CLASS = "with another class"


def _pick(sources: Sequence[Source], wanted: str) -> Source:
    for matches in (
        [source for source in sources if source.name == wanted],
        [source for source in sources if wanted in (source.column.name, source.column.model)],
    ):
        if len(matches) == 1:
            return matches[0]
    names = [source.name for source in sources]
    hint = did_you_mean(wanted, names) or f"; the sides are {_listed(names)}"
    raise UserError(f"no single side is called {wanted!r}{hint}", sources[0].path)


def _only(sources: Sequence[Source], wanted: str | None, option: str) -> Source:
    if wanted is not None:
        return _pick(sources, wanted)
    if len(sources) > 1:
        names = _listed([source.name for source in sources])
        cause = f"the file holds {len(sources)} sides ({names}); choose one with {option} NAME"
        raise UserError(cause, sources[0].path)
    return sources[0]


def choose_sides(
    files: Sequence[Sequence[Source]], baseline: str | None, candidate: str | None
) -> list[Source]:
    """The baseline, then the candidates."""
    first, *others = files
    if others:
        candidates = [_only(sources, candidate, "--candidate") for sources in others]
        return [_only(first, baseline, "--baseline"), *candidates]
    if len(first) == 1:
        cause = "the file holds one side only; give the candidate's file after the baseline's"
        raise UserError(cause, first[0].path)
    chosen = None if candidate is None else _pick(first, candidate)
    rest = [source for source in first if source is not chosen]
    base = rest[0] if baseline is None else _pick(first, baseline)
    if base is chosen:
        raise UserError("--baseline and --candidate name the same side")
    return [base, chosen] if chosen else [base, *(s for s in first if s is not base)]


def _listed(names: Sequence[str]) -> str:
    return first_few(names, _LISTED_IDS, lambda name: repr(one_line(name, 80)))


def _difference(old: Entry, new: Entry, same_tool: bool) -> str | None:
    if old.class_name != new.class_name:
        return _OTHER_CLASS
    # Two tools word one case differently, so only ids and classes can be held against each other.
    if same_tool and None not in (old.asked, new.asked) and old.asked != new.asked:
        return "with another input"
    if same_tool and None not in (old.wanted, new.wanted) and old.wanted != new.wanted:
        return "with another expected value"
    return None


@dataclass
class SideMismatch:
    source: Source
    how: str
    ids: list[str]

    def __str__(self) -> str:
        return f"{self.source.name} has {count(len(self.ids), 'case')} {self.how}"

    def fault(self, baseline: Source) -> UserError:
        first = self.source.entries[self.ids[0]]
        cause = f"{self}: {_listed(self.ids)}"
        if self.how == _OTHER_CLASS:
            classes = (first.class_name, baseline.entries[self.ids[0]].class_name)
            cause += "; the first has {!r} here and {!r} on the baseline".format(*classes)
        return UserError(cause, self.source.path, first.line)


def _mismatches(sides: Sequence[Source]) -> list[SideMismatch]:
    found: dict[tuple[int, str], list[str]] = {}
    baseline = sides[0]
    for number, side in enumerate(sides):
        others = [baseline] if number else sides[1:]
        lacked = {i: other for other in others[::-1] for i in side.entries.keys() - other.entries}
        for case_id, entry in side.entries.items():
            how: str | None = None
            if entry.unfinished:
                how = "that its run never finished"
            elif case_id in lacked:
                how = f"that {lacked[case_id].name} lacks"
            elif number and not (old := baseline.entries[case_id]).unfinished:
                how = _difference(old, entry, side.tool == baseline.tool)
            if how:
                found.setdefault((number, how), []).append(case_id)
    return [SideMismatch(sides[number], how, ids) for (number, how), ids in found.items()]


def _refuse_unequal_samples(sides: Sequence[Source], ids: list[str], limit: int | None) -> None:
    def counts(case_id: str) -> set[int]:
        held = (side.entries[case_id].samples for side in sides)
        return {min(number, limit or number) for number in held if number}

    numbers = zip(*([side.entries[i].samples for i in ids] for side in sides), strict=True)
    unlike = (i for i, held in zip(ids, numbers, strict=True) if min(held) != max(held))
    unequal = [case_id for case_id in unlike if len(counts(case_id)) > 1]
    if not unequal:
        return
    first = unequal[0]
    held = " and ".join(f"{side.entries[first].samples} on {side.name}" for side in sides)
    also = f", and {count(len(unequal) - 1, 'other case')} differ too" if unequal[1:] else ""
    fewest = min(min(counts(case_id)) for case_id in unequal)
    raise UserError(
        f"case {first!r} has unequal sample counts, {held}{also}. One sample passes more easily "
        f"than several; --samples {fewest} takes the first {fewest} of each",
        sides[-1].path,
        sides[-1].entries[first].line,
    )


def pair_cases(
    sides: Sequence[Source], *, intersect: bool, samples: int | None
) -> tuple[list[str], list[str]]:
    """The ids to compare, in the baseline's order, and what every report must say about them."""
    mismatches = _mismatches(sides)
    left_out = {case_id for mismatch in mismatches for case_id in mismatch.ids}
    ids = [case_id for case_id in sides[0].entries if case_id not in left_out]
    if mismatches and not (intersect and ids):
        advice = (
            f"--intersect compares only the {count(len(ids), 'shared case')}"
            if ids
            else "they share no case, so there is nothing to compare"
        )
        summary = UserError(f"the sides' cases differ; {advice}")
        raise Faults([summary, *(mismatch.fault(sides[0]) for mismatch in mismatches)])
    _refuse_unequal_samples(sides, ids, samples)
    notices = []
    if mismatches:
        notices.append(
            f"--intersect compared only the {count(len(ids), 'shared case')} and left out "
            f"{len(left_out):,}: {'; '.join(map(str, mismatches))}."
        )
    if samples and any(side.entries[i].samples > samples for side in sides for i in ids):
        notices.append(f"--samples kept the first {count(samples, 'sample')} of each case.")
    for side in sides:
        if empty := sum(not side.entries[i].samples for i in ids):
            notices.append(
                f"{side.name} has no samples for {count(empty, 'case')}; each is a fail."
            )
    return ids, notices

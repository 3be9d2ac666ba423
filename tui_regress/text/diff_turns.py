"""Set two conversations side by side, turn by turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

from tui_regress.records import Step, tool_calls
from tui_regress.text import diff_words
from tui_regress.text.diff import MAX_CHARACTERS, Diff, Line, Pair
from tui_regress.text.diff_steps import aligned_steps, body_of, same_step, step_pairs
from tui_regress.text.diff_words import Span
from tui_regress.text.transcript import turns_in

BRIEF_CHARACTERS = 80
"""Of a tool's result, the passages or a system prompt, while they are folded."""
FEWEST_CHARACTERS_A_STEP = 10_000

Turns = list[list[Step]]
Marks = Mapping[int, str]
"""What a turn's heading says of it, by its number."""

_BULKY = ("tool_result", "passages", "system")


def _aligned_turns(left: Turns, right: Turns) -> Iterator[tuple[int | None, int | None]]:
    """By number where the user said the same to both. Otherwise, as with a simulated user, the
    turns that start with the same tool stand level."""
    anchors: list[tuple[int, int]] = []
    if any(old[0].text != new[0].text for old, new in zip(left, right, strict=False)):
        olds, news = (
            {place: calls[0].name for place, turn in enumerate(side) if (calls := tool_calls(turn))}
            for side in (left, right)
        )
        old_places, new_places = list(olds), list(news)
        for same, a, b in diff_words.blocks(list(olds.values()), list(news.values())):
            if same:
                anchors += [(old_places[i], new_places[j]) for i, j in zip(a, b, strict=True)]
    start = (0, 0)
    for end in [*anchors, (len(left), len(right))]:
        yield from zip_longest(range(start[0], end[0]), range(start[1], end[1]))
        start = end


def _brief(step: Step | None) -> Step | None:
    if step is None or len(text := body_of(step)) <= BRIEF_CHARACTERS:
        return step
    more = len(text) - BRIEF_CHARACTERS
    opening = " ".join(text[:BRIEF_CHARACTERS].split())
    return replace(step, text=f"{opening}… (+{more:,})", arguments=None)


def _heading(place: int | None, marks: Marks) -> Line | None:
    if place is None:
        return None
    return Line(None, [Span(f"━━ Turn {place + 1} {marks.get(place + 1, '━━')}")])


def _first_calls_to_differ(left: Sequence[Step], right: Sequence[Step]) -> list[Step]:
    for old, new in zip_longest(tool_calls(left), tool_calls(right)):
        if old is None or new is None or not same_step(old, new):
            return [call for call in (old, new) if call]
    return []


def diff_turns(
    left: Sequence[Step],
    right: Sequence[Step],
    marks: tuple[Marks, Marks] = ({}, {}),
    *,
    brief: bool = True,
) -> Diff:
    """`opens_at` is the first turn that has a mark, or else the first tool call that differs."""
    sides = turns_in(left), turns_in(right)
    limit = max(FEWEST_CHARACTERS_A_STEP, MAX_CHARACTERS // max(len(left), len(right), 1))
    parting, parts_at = _first_calls_to_differ(left, right), None
    whole = Diff([])

    def add(olds: Sequence[Step], news: Sequence[Step]) -> None:
        nonlocal parts_at
        for old, new in aligned_steps(olds, news):
            if parts_at is None and any(call is old or call is new for call in parting):
                parts_at = len(whole.pairs)
            bulky = all(step.kind in _BULKY for step in (old, new) if step)
            if brief and bulky:
                old, new = _folded(old, new)
            part = step_pairs(old, new, limit)
            whole.pairs += part.pairs
            whole.clipped |= part.clipped

    add(*(list(takewhile(lambda step: step.kind != "user", side)) for side in (left, right)))
    for a, b in _aligned_turns(*sides):
        if whole.opens_at is None and any(
            place is not None and place + 1 in own for place, own in zip((a, b), marks, strict=True)
        ):
            whole.opens_at = len(whole.pairs)
        whole.turns[len(whole.pairs)] = (None if a is None else a + 1, None if b is None else b + 1)
        headings = _heading(a, marks[0]), _heading(b, marks[1])
        whole.pairs.append(Pair(*headings, changed=headings[0] != headings[1]))
        add([] if a is None else sides[0][a], [] if b is None else sides[1][b])
    if whole.opens_at is None and parts_at is not None:
        whole.opens_at = parts_at
    if whole.clipped:
        whole.notes.append(f"Steps of over {limit:,} characters are clipped.")
    return whole


def _folded(old: Step | None, new: Step | None) -> tuple[Step | None, Step | None]:
    """Folding never hides that two steps differ, nor how two prompts or sets of passages do."""
    briefs = _brief(old), _brief(new)
    differ = old and new and body_of(old) != body_of(new)
    hidden = body_of(briefs[0]) == body_of(briefs[1]) or (old and old.kind != "tool_result")
    return (old, new) if differ and hidden else briefs

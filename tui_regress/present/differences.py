"""How the sides differ in prompt and parameters, for every report, screen and decision."""

import difflib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tui_regress.suite.differences import ChangedValue, SideDifferences
from tui_regress.text.numbers import count, first_few
from tui_regress.text.safe import one_line, sanitise

if TYPE_CHECKING:
    from tui_regress.text.diff import Diff

TITLE = "How the sides differ"
_LONG_LINE = 100
_LONGEST_SHOWN = 400
_LONG_VALUE = 60
_MOST_NAMED = 6
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?;]) (?=\S)|(?<=[。！？])(?=\S)")
_NAMES = {"id": "model ID", "system": "system prompt", "user": "user prompt"}


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def prompt_diff(prompts: Sequence[ChangedValue]) -> str | None:
    """A unified diff of the templates, exact and whole. None when they are the same."""
    lines = [
        line
        for part in prompts
        for line in difflib.unified_diff(
            _lines(part.before),
            _lines(part.after),
            f"baseline/{part.name}",
            f"candidate/{part.name}",
            lineterm="",
        )
    ]
    return "\n".join(lines) + "\n" if lines else None


def _sentences(text: str) -> list[str]:
    """A prompt is often one long line, in which a reader would have to hunt for the change."""
    pieces = []
    for line in _lines(text):
        for piece in _BETWEEN_SENTENCES.split(line) if len(line) > _LONG_LINE else [line]:
            starts = range(0, max(len(piece), 1), _LONGEST_SHOWN)
            pieces += [piece[start : start + _LONGEST_SHOWN] for start in starts]
    return pieces


def _hunks(title: str, before: str, after: str) -> Iterator[str]:
    splitters: list[Callable[[str], list[str]]] = [_sentences, _lines]
    split = next((one for one in splitters if one(before) != one(after)), _lines)
    _, _, *lines = difflib.unified_diff(split(before), split(after), lineterm="", n=1)
    for line in lines:
        yield f"@@ {title} @@" if line.startswith("@@") else line


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, sort_keys=True, default=str)


def _is_long(change: ChangedValue) -> bool:
    return any(len(_json(value)) > _LONG_VALUE for value in (change.before, change.after))


def _settings(found: SideDifferences) -> list[tuple[str, ChangedValue]]:
    named = [(_NAMES.get(change.name, change.name), change) for change in found.address]
    return named + [(change.name, change) for change in [*found.parameters, *found.toolset]]


def _move(change: ChangedValue) -> str:
    values = (change.before, change.after)
    return " → ".join("not set" if value is None else _json(value) for value in values)


def summary(found: SideDifferences) -> str:
    """One sentence, or nothing when the sides are sent the same."""
    parts = [f"the {_NAMES[change.name]}" for change in found.prompts]
    for name, change in _settings(found):
        parts.append(name if _is_long(change) else f"{name} ({_move(change)})")
    return f"The sides differ in {first_few(parts, _MOST_NAMED)}." if parts else ""


def texts(found: SideDifferences) -> list[ChangedValue]:
    """What the summary cannot spell out, as titled texts: the prompts, and long values as JSON."""
    prompts = [ChangedValue(_NAMES[part.name], part.before, part.after) for part in found.prompts]
    unnamed = _MOST_NAMED - len(prompts)
    return prompts + [
        ChangedValue(
            name, *("" if v is None else _json(v, 2) for v in (change.before, change.after))
        )
        for number, (name, change) in enumerate(_settings(found))
        if _is_long(change) or number >= unnamed
    ]


def word_diffs(found: SideDifferences) -> list[tuple[str, "Diff"]]:
    """The texts with their titles, for a page that sets them side by side."""
    from tui_regress.text.diff import (
        diff_texts,  # It loads rapidfuzz, which a verdict does not need.
    )

    return [(text.name, diff_texts(text.before, text.after)) for text in texts(found)]


def diff_lines(found: SideDifferences, most: int = 400) -> list[str]:
    """The texts as a diff to read, safe to show. Each line opens with `-`, `+`, `@` or a space."""
    lines = [
        line
        for text in texts(found)
        for line in _hunks(one_line(text.name, 80), text.before, text.after)
    ]
    shown = [sanitise(line[: _LONGEST_SHOWN + 1]) for line in lines[:most]]
    if left := len(lines) - len(shown):
        shown.append(f"@@ and {count(left, 'more line')} @@")
    return shown

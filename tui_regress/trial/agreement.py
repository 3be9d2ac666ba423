"""Whether two answers are the same: by their tool calls, their JSON or their trimmed text."""

import hmac
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from tui_regress.checks.json_values import first_difference, follow
from tui_regress.compare.judged_cause import judged_cause
from tui_regress.logs.mapping import USUAL_NAMES
from tui_regress.providers.translation.readable import question_text
from tui_regress.records import Answer, Case, Cause, Step, tool_calls
from tui_regress.scrub.scrubber import STAND_IN, Scrubber
from tui_regress.store.codec import clean
from tui_regress.store.trial import Gist, TrialSetup
from tui_regress.suite.suite import content_hash
from tui_regress.text.plain import composed
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

MISSING = "(missing)"
LONGEST_LABEL = 60
_LONGEST_LINE = 72
_DIGITS = 16
_FENCE = re.compile(r"(`{3,}+)(?:json)?+\s*+(.*)\1", re.DOTALL | re.IGNORECASE)
_CLASS_KEYS = (*USUAL_NAMES["class"], "label")


def _number(text: str) -> int | float | str:
    """1.0 is 1. A number with more digits than a float holds keeps them all."""
    if Decimal(repr(number := float(text))) != Decimal(text):
        return text
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _structure(text: str) -> Any:
    """None unless it is a JSON object or list. A bare `3.10` may be a version, so it stays text."""
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError, ArithmeticError):
            return json.loads(text, parse_float=_number)
    return None


def _written(value: Any) -> str:
    """One spelling, which also keeps a model's way of laying out JSON from giving it away."""
    line = json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
    if len(line) <= _LONGEST_LINE:
        return line
    return json.dumps(value, sort_keys=True, ensure_ascii=False, default=str, indent=2)


def _at(value: Any, path: str) -> Any:
    try:
        return follow(value, path)
    except LookupError:
        return MISSING


def _chosen(value: Any, fields: Sequence[str]) -> str:
    """An answer that has none of the fields is compared whole, or all such answers would agree."""
    found = {path: _at(value, path) for path in fields}
    if all(part is MISSING for part in found.values()):
        return _written(value)
    if len(found) == 1 and isinstance(part := found[fields[0]], str):
        # The text "1" is not the number.
        with suppress(ValueError, RecursionError):
            json.loads(part)
            return _written(part)
        return part
    return _written(found[fields[0]] if len(found) == 1 else found)


def _arguments(call: Step) -> Any:
    return None if call.arguments is None else _structure(_written(call.arguments))


def _arguments_text(call: Step, fields: Sequence[str]) -> str:
    if (arguments := _arguments(call)) is not None:
        return _chosen(arguments, fields)
    # JSON that is no object, as when a model has encoded its arguments twice.
    return call.text if call.arguments is None else _written(call.arguments)


def _unfenced(answer: Answer) -> tuple[Any, bool]:
    text = answer.output.strip()
    fence = _FENCE.fullmatch(text)
    return _structure(fence[2].strip() if fence else text), bool(fence)


def compared_text(answer: Answer, fields: Sequence[str] = ()) -> str:
    """Equal for answers that agree, and what a reviewer is shown."""
    lines = [f"{call.name}({_arguments_text(call, fields)})" for call in tool_calls(answer.steps)]
    # Words beside a call only announce it. After the call's result, they are the answer.
    if not lines or any(step.kind == "tool_result" for step in answer.steps):
        value, fenced = _unfenced(answer)
        if value is None:
            # Bare text must not pass for the field that holds the same.
            marker = "(not JSON) " if fields else ""
            lines.append(marker + answer.output.strip().replace("\r\n", "\n"))
        else:
            # A fence is a difference: it breaks the program that parses the answer.
            text = _chosen(value, fields)
            lines.append(f"```json\n{text}\n```" if fenced else text)
    return composed("\n".join(lines))


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif path:
        yield path, value


def data_of(answer: Answer) -> Any:
    calls = tool_calls(answer.steps)
    return _arguments(calls[0]) if calls else _unfenced(answer)[0]


def parts_of(answer: Answer) -> dict[str, str]:
    """By dotted path, the values in a JSON answer or in the first tool call's arguments."""
    return {path: as_text(value) for path, value in _leaves(data_of(answer))}


def has_part(answer: Answer, path: str) -> bool:
    return _at(data_of(answer), path) is not MISSING


def cause_of_difference(right: Answer, given: Answer, fields: Sequence[str]) -> Cause:
    """What a wrong answer has in common with others: "expected, got" for a label or a field."""
    names = [
        " and ".join(call.name or "" for call in tool_calls(one.steps)) for one in (right, given)
    ]
    if names[0] != names[1]:
        if all(names):
            return Cause("mismatch", "", *(one_line(name, LONGEST_LABEL) for name in names))
        return Cause("not-called" if names[0] else "needless-call", tool=one_line(max(names), 60))
    wanted, got = data_of(right), data_of(given)
    if wanted is None or got is None:
        texts = [one.output.strip() for one in (right, given)]
        if wanted is None and all(0 < len(text) <= LONGEST_LABEL for text in texts):
            return Cause("mismatch", "", *map(one_line, texts))
        if wanted is None:
            return judged_cause(*texts) or Cause("named", "the other answer is better")
        return Cause("not-json")
    for path in fields or [""]:
        if fault := first_difference(_at(wanted, path), _at(got, path), path):
            values = (fault.cause.expected, fault.cause.got)
            expected, found = (value and one_line(value, LONGEST_LABEL) for value in values)
            return replace(fault.cause, expected=expected, got=found, tool=one_line(names[0], 60))
    return Cause("json-in-fence" if _unfenced(given)[1] else "differs")


def label_of(answer: Answer, setup: TrialSetup) -> str:
    """The class that an answer names: a short text, a field or a tool. Empty if it names none."""
    calls, parts = tool_calls(answer.steps), parts_of(answer)
    compared = [path for path in parts if path in setup.fields] or list(parts)
    named = [path for path in compared if path.rpartition(".")[2].lower() in _CLASS_KEYS]
    if setup.class_path is not None:
        found = _at(data_of(answer), setup.class_path)
        text = "" if found is MISSING else as_text(found)
    elif parts and (named or (len(compared) == 1 and (setup.fields or not calls))):
        text = parts[(named or compared)[0]]
    elif calls:
        text = calls[0].name or ""
    else:
        text = "" if data_of(answer) is not None else answer.output
    text = composed(text.strip())
    return text if len(text) <= LONGEST_LABEL and "\n" not in text else ""


def asked_text(case: Case) -> str:
    """The request as a reviewer must know it: the conversation, and any passages."""
    passages = case.fields.get("retrieved") or []
    listed = (as_text(one.get("text", one) if isinstance(one, dict) else one) for one in passages)
    return "\n\n".join([question_text(case), *(f"passage: {text}" for text in listed)])


def _digest(*texts: Any) -> str:
    return content_hash(texts)[:_DIGITS]


def gist_of(
    case: Case,
    answer: Answer,
    setup: TrialSetup,
    said: Answer | None = None,
    scrubber: Scrubber | None = None,
) -> Gist:
    """From a case and an answer as they are stored. `said` is the answer before scrubbing."""
    asked, text = clean(asked_text(case)), clean(compared_text(answer, setup.fields))
    # Stand-ins differ from one home to the next, and a review must still find its request.
    numbers = {found: f"[{n}]" for n, found in enumerate(dict.fromkeys(STAND_IN.findall(asked)))}

    def numbered(text: str) -> str:
        return STAND_IN.sub(lambda found: numbers.get(found[0], found[0]), text)

    unscrubbed = ""
    if said and scrubber and (real := clean(compared_text(said, setup.fields))) != text:
        unscrubbed = hmac.new(scrubber.secret, real.encode(), "sha256").hexdigest()[:_DIGITS]
    request = _digest(numbered(asked), sorted(setup.fields))
    return Gist(request, _digest(numbered(text)), unscrubbed, label_of(answer, setup))


def blank_digest(fields: Sequence[str]) -> str:
    """`Gist.said` for an answer with neither text nor a tool call."""
    return _digest(compared_text(Answer(), fields))


def agree(one: Gist, other: Gist) -> bool:
    """As the answers were said, whatever scrubbing made of them."""
    return one.unscrubbed == other.unscrubbed and (bool(one.unscrubbed) or one.said == other.said)


def disagreement_key(one: Gist, other: Gist) -> str:
    """The same in any trial, whichever side gave which answer. It never looks like a number."""
    return f"diff-{_digest(one.request, *sorted((one.said, other.said)))}"


def is_shown_first(one: Gist, other: Gist) -> bool:
    """At random, but by the texts alone, so that "A is right" means the same for ever."""
    return _digest(one.request, one.said, other.said) < _digest(one.request, other.said, one.said)

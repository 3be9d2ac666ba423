"""`recorded:FILE`: answers obtained earlier, one row a sample."""

from dataclasses import dataclass, replace
from typing import Any

from tui_regress.errors import Faults, UserError
from tui_regress.files.cells import at, is_blank
from tui_regress.files.rows import Row, read_rows
from tui_regress.providers.base import Provider, ProviderError, Reply, Request
from tui_regress.providers.faults import passed_on
from tui_regress.providers.reported import FIELDS, read_reported
from tui_regress.providers.transcripts import listed_turns, read_turn, replies_in, steps_of_messages
from tui_regress.records import UNFINISHED, Case, Usage
from tui_regress.suite.case_fields import read_label
from tui_regress.suite.sides import Side
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line

_CONVERSATION = ("turns", "messages")


@dataclass(slots=True)
class _Recording:
    line: int
    conversation: dict[str, Any]
    """Its `turns` or `messages`. Beside the answer to a single question they mean nothing."""
    reply: Reply
    error: str | None
    has_output: bool = True

    def outcomes(self, case: Case) -> list[Reply | str]:
        """The reply or the error, for each turn."""
        if self.error or (self.has_output and not case.turns):
            return [self.error or self.reply]
        replies: list[Reply | str]
        if "turns" in self.conversation:
            listed = enumerate(listed_turns(self.conversation["turns"]), 1)
            replies = [_outcome(number, values) for number, values in listed]
        elif self.conversation:
            earlier = sum(message.get("role") == "user" for message in case.messages or [])
            replies = [*replies_in(steps_of_messages(self.conversation["messages"]))]
            replies = replies[earlier:] if len(replies) == earlier + len(case.turns) else replies
        else:
            replies = [*replies_in(self.reply.steps)] or [self.reply]
        return _with_totals(replies, self.reply)

    def check_answers(self, case: Case) -> None:
        if not (case.turns or self.has_output):
            raise UserError(f"there is no 'output', and case {case.id!r} is a single question")
        outcomes, wanted = self.outcomes(case), len(case.turns) or 1
        broke_off = any(isinstance(one, str) or one.stop in UNFINISHED for one in outcomes[-1:])
        if len(outcomes) > wanted or (len(outcomes) < wanted and not broke_off):
            raise UserError(
                f"case {case.id!r} has {count(wanted, 'turn')}, and this row answers "
                f'{len(outcomes)}; list one answer per turn, as in "turns": ["…", "…"]'
            )


def _with_totals(replies: list[Reply | str], totals: Reply) -> list[Reply | str]:
    """Figures that are given for the whole row count on its last turn, and as 0 on the others."""
    own = [replace(reply) if isinstance(reply, Reply) else reply for reply in replies]
    answered = [reply for reply in own if isinstance(reply, Reply)]
    for name, nothing in (("cost_usd", 0.0), ("latency_ms", 0.0), ("usage", Usage())):
        if getattr(totals, name) is not None:
            for reply in answered:
                setattr(reply, name, getattr(totals, name) if reply is answered[-1] else nothing)
    for last in answered[-1:]:
        last.model = last.model or totals.model
        if totals.raw_stop:
            last.stop, last.raw_stop = totals.stop, totals.raw_stop
    return own


def _case_id(row: Row) -> str:
    if not (case_id := read_label(row.values.get("id"), "id")):
        raise UserError("the row has no id")
    return case_id


def _error(values: dict[str, Any]) -> str | None:
    return None if is_blank(error := values.get("error")) else one_line(str(error), 600)


def _outcome(number: int, values: dict[str, Any]) -> Reply | str:
    return _error(values) or read_turn(number, values)


def _sample(row: Row) -> _Recording:
    values = row.values
    turns = {name: values[name] for name in _CONVERSATION if not is_blank(values.get(name))}
    if error := _error(values):
        return _Recording(row.line, turns, Reply(), error)
    answered = not turns or values.get("output") is not None or not is_blank(values.get("steps"))
    reply = read_reported(values if answered else values | {"output": ""})
    return _Recording(row.line, turns, reply, None, answered)


class Recorded(Provider):
    replay = True
    runs_own_tools = True

    def __init__(self, side: Side):
        self._path = side.recording
        self.endpoint = f"recorded:{self._path}"
        self._samples: dict[str, list[_Recording]] = {}
        for row in read_rows(self._path, columns=("id", "error", *_CONVERSATION, *FIELDS)):
            with at(self._path, row.line):
                self._samples.setdefault(_case_id(row), []).append(_sample(row))

    def check_covers(self, cases: list[Case], samples: int) -> None:
        faults = []
        for case in cases:
            found = self._samples.get(case.id, [])
            if not found:
                faults.append(UserError(f"no recorded answer for case {case.id!r}", self._path))
            elif len(found) < samples:
                cause = (
                    f"case {case.id!r} has {count(len(found), 'recorded answer')}, but the run"
                    f" takes {samples} samples"
                )
                faults.append(UserError(cause, self._path, found[-1].line))
            for recording in found[:samples]:
                try:
                    recording.check_answers(case)
                except UserError as error:
                    faults.append(UserError(error.cause, self._path, recording.line))
        if faults:
            raise Faults(faults)

    def body(self, request: Request) -> dict[str, Any]:
        return {"id": request.case.id, "sample": request.sample}

    async def call(self, request: Request) -> Reply:
        found = self._samples.get(request.case.id, [])
        if request.sample >= len(found):
            raise ProviderError("rejected", f"{self._path.name} has no answer for this sample")
        outcomes = found[request.sample].outcomes(request.case)
        if request.turn_number > len(outcomes):
            raise ProviderError("rejected", f"{self._path.name} has no answer for this turn")
        outcome = outcomes[request.turn_number - 1]
        if isinstance(outcome, str):
            raise passed_on(outcome, ProviderError("rejected", outcome, label="as recorded"))
        return outcome

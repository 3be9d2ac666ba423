"""Deal a run's disagreements to one person, blind, and keep what they say of each."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from tui_regress.compare.outcome import BASELINE
from tui_regress.compare.trial import Standing
from tui_regress.errors import UserError
from tui_regress.judge.journal import timestamp
from tui_regress.providers.translation.readable import last_turn_text
from tui_regress.records import Case, StopReason
from tui_regress.review.review import store_verdicts
from tui_regress.review.trial import record_of_run
from tui_regress.run.detaching import detach
from tui_regress.store.runfile import RunFile
from tui_regress.trial.agreement import compared_text, label_of
from tui_regress.trial.opinions import Opinion, Right
from tui_regress.trial.record import CANDIDATE, candidates_letter


@dataclass(frozen=True)
class Disagreement:
    """It holds nothing that tells which model gave which answer."""

    key: str
    position: int
    case: Case
    """Without its class and other columns, which may repeat the logged answer."""
    answers: tuple[str, str]
    """A and B, as they are compared."""
    whole: tuple[str, str]
    """With the fields that are not compared."""
    times: int
    """How often it has been drawn."""
    labels: tuple[str, str]
    """The classes that A and B name, if they name any."""


class Given(NamedTuple):
    key: str
    right: Right
    label: str = ""
    note: str = ""


def _after(earlier: Opinion | None, now: str) -> str:
    """Later than the review that it replaces, even if that one's clock was ahead."""
    if earlier is None or earlier.at < now:
        return now
    later = datetime.fromisoformat(earlier.at).astimezone(UTC) + timedelta(microseconds=1)
    return later.isoformat(timespec="microseconds")


class ReviewDesk:
    def __init__(self, path: Path, by: str):
        self.run, self.by = RunFile(path), by.strip()
        try:
            self.record = record_of_run(self.run)
        except UserError:
            self.run.close()
            raise
        self._again: list[str] = []
        """Dealt first, although they are not waiting: undone and skipped ones."""
        self._given: list[tuple[str, Opinion | None]] = []
        self._item: Disagreement | None = None
        self._called_at: object = None
        self._changed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            if self._changed:
                self.record.keep_reviews()
        finally:
            self.run.close()
        if self._changed:
            store_verdicts(self.run.path)

    def disagreement(self, key: str) -> Disagreement:
        positions, fields = self.record.positions[key], self.record.setup.fields
        position = min(positions)
        answers = [self.record.answer(side, position) for side in (BASELINE, CANDIDATE)]
        a, b = answers[::-1] if candidates_letter(self.record.pairs[position]) == "a" else answers
        case = self.run.case(position)
        passages = {"retrieved": case.fields["retrieved"]} if "retrieved" in case.fields else {}
        return Disagreement(
            key,
            position,
            Case(case.id, input=case.input, messages=case.messages, fields=passages),
            (compared_text(a, fields), compared_text(b, fields)),
            (compared_text(a), compared_text(b)),
            len(positions),
            (label_of(a, self.record.setup), label_of(b, self.record.setup)),
        )

    @property
    def item(self) -> Disagreement | None:
        """The one on the desk. It stays there until it is given a review."""
        if self._item is None and (keys := self._again or self.record.waiting()):
            self._item = self.disagreement(keys[0])
        return self._item

    def refresh(self) -> bool:
        """Take in new answers, and other people's reviews. True if there were any."""
        changed = self.record.refresh()
        self._again = [key for key in self._again if key in self.record.positions]
        if self._item and self._item.key not in self.record.positions:
            self._item, self._given = None, []  # Other fields are compared now.
        return changed

    def _shown(self, key: str) -> dict[str, str]:
        if not self.record.setup.scrub:  # The journal is for committing.
            return {}
        item = self.disagreement(key)
        return {"input": last_turn_text(item.case), "a": item.answers[0], "b": item.answers[1]}

    def record_all(self, reviews: Iterable[Given], given_at: str = "") -> None:
        """All are on disk when this returns, or none."""
        if not self.by:
            raise UserError("say who is reviewing, with --by NAME")
        opinions, rows = self.record.opinions, []
        for key, right, label, note in reviews:
            at = _after(opinions.by(key, self.by), given_at or timestamp())
            label = label.strip() if right == "neither" else ""
            rows.append((Opinion(key, right, self.by, at, label, note.strip()), self._shown(key)))
        if rows:
            opinions.add(rows)
            self._changed = True
        self.record.settle([at for one, _ in rows for at in self.record.positions[one.id]])

    def give(self, right: Right, label: str = "", note: str = "") -> None:
        """Review the item on the desk. `label` is the right answer, where neither is."""
        if (item := self.item) is None:
            raise UserError("no disagreement is waiting")
        earlier = self.record.opinions.by(item.key, self.by)
        self.record_all([Given(item.key, right, label, note)])
        self._given.append((item.key, earlier))
        self._again, self._item = [key for key in self._again if key != item.key], None

    def undo(self) -> bool:
        """Withdraw this sitting's last review, and deal it again. False if there is none."""
        if not self._given:
            return False
        key, earlier = self._given[-1]
        was = earlier or Opinion(key, "undone", self.by, "")
        self.record_all([Given(key, was.right, was.label, was.note)])
        self._given.pop()
        self._again, self._item = [key, *self._again], None
        return True

    def deal_skipped(self) -> int:
        """Deal the skipped and disputed ones next. Returns how many there are."""
        self._again, self._item = self.record.skipped(), None
        return len(self._again)

    def labels(self) -> list[str]:
        """Those that either side or a reviewer has given, the most common first."""
        seen = Counter(one.gist.label for pair in self.record.pairs.values() for one in pair)
        seen.update(settled.label for settled in self.record.settled.values())
        return [label for label, _ in seen.most_common() if label]

    def standing(self) -> Standing:
        return self.record.standing()

    @property
    def running(self) -> bool:
        return self.run.state == "running"

    @property
    def stop_reason(self) -> StopReason | None:
        return self.run.stop_reason

    def top_up(self, start: Callable[[Path], object] = detach) -> bool:
        """Start calling further, in a process of its own, once half of the waiting are used up.

        True if it did. After a cap or a fault, only a person starts it again.
        """
        record, stop = self.record, self.stop_reason
        waiting = len(record.waiting())
        if record.draw is None or record.used_up or 2 * waiting > record.setup.ahead:
            return False
        if stop and (stop.kind != "interrupted" or self._called_at is not None):
            return False
        if self.running:
            return False
        self.refresh()
        standing = self.standing()
        failing = standing.failed > record.gate.max_error_rate * standing.answered
        progress = standing.reviewed, standing.skipped
        # Without a new review, it would only stop again for the reason that it last did.
        if standing.verdict or failing or progress == self._called_at:
            return False
        self._called_at = progress
        start(self.run.path)
        return True

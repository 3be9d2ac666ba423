"""One person's queue of answers: what to label next, and how far there is to go."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil

from tui_regress.errors import UserError, did_you_mean
from tui_regress.judge import journal
from tui_regress.judge.calibration.agreement import labels_to_settle, table_of
from tui_regress.judge.calibration.correction import FEWEST_CASES
from tui_regress.judge.calibration.drawn import corrected_for
from tui_regress.judge.calibration.judged_run import Judged, JudgedRun
from tui_regress.judge.calibration.labelled_judge import LabelledJudge, judges_of_run
from tui_regress.judge.calibration.measure import standing_of
from tui_regress.judge.calibration.sharing import Share, deal, left_to_others
from tui_regress.judge.items import Item, lot
from tui_regress.judge.labels import SKIP, UNDONE, Label, read_labels, save_label, standing
from tui_regress.stats.planning import cases_needed
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count

OVERLAP = 20
"""How many of the others' items a further person labels, to measure agreement between people."""
_STEP = 10
_AWAY_AFTER = 15
"""A colleague who gives no label while this person gives so many has stopped labelling."""


@dataclass(frozen=True)
class LabelProgress:
    done: int
    """This person's labels on this run."""
    total: int
    goal: int
    """The number of labels at which `outlook` is reached."""
    outlook: str


class LabelQueue:
    def __init__(
        self,
        run: RunFile,
        side: int,
        by: str,
        picked: Collection[str] = (),
        *,
        check: str | None = None,
        share: Share | None = None,
    ):
        """`picked` are case ids, chosen by hand in place of the random draw.

        `share` is for people in separate clones. Those who write to one file need none.
        """
        if share and picked:
            raise UserError("cases that are picked by hand cannot be shared out")
        self.check, self.share = check, share
        self.by, self._by_hand, self._side = by, bool(picked), side
        self._judged = JudgedRun(run)
        self._judged.require_verdicts()
        self.path = self._judged.path_of("labels")
        self._stamp = file_stamp(self.path)
        self._labels = read_labels(self.path)
        by_case = self._judged.by_case(side)
        self._draw = [position for position in self._judged.draw if position in by_case]
        self._verdicts = self._drawn(by_case, set(picked))
        self._last_heard: dict[str, int] = {}
        """For each colleague, how many labels this person had given when they last gave one."""
        self._given: list[tuple[Label, Label | None]] = []
        """Each label given from this queue, and the one that it replaced."""
        self._queue = self._ordered()[::-1]
        self._settling: tuple[int, int | None] | None = None
        self.note = ""
        """Saved with the next label."""
        self.item = self._load()

    def _drawn(self, by_case: dict[int, list[Judged]], picked: set[str]) -> dict[str, Judged]:
        judged = self._judged
        checks = sorted({verdict.check for verdicts in by_case.values() for verdict in verdicts})
        if self.check not in (None, *checks):
            hint = did_you_mean(str(self.check), checks) or f"; it has {', '.join(checks)}"
            raise UserError(f"this run has no judged check {self.check!r}{hint}")
        ids = {judged.cases[position].id for position in by_case}
        for unknown in sorted(picked - ids):
            raise UserError(
                f"no judged answer has the case id {unknown!r}{did_you_mean(unknown, ids)}"
            )
        return {
            verdict.key: verdict
            for position in self._draw
            if not picked or judged.cases[position].id in picked
            for verdict in sorted(by_case[position], key=lambda v: (v.check, lot(v.key)))
            if self.check in (None, verdict.check)
        }

    def _mine(self) -> dict[str, Label]:
        mine = (one for one in self._labels if (one.by, one.by_hand) == (self.by, self._by_hand))
        return {one.item.key: one for one in mine if one.item.key in self._verdicts}

    def _ordered(self) -> list[str]:
        """Some of what others labelled, then what nobody has, then the rest; skips come last."""
        if self._by_hand:
            return list(self._verdicts)
        mine = self._mine()
        drawn = [one for one in self._labels if not one.by_hand and one.value != SKIP]
        theirs = {one.item.key for one in drawn if one.by != self.by}
        shared = [key for key in self._verdicts if key in theirs and key not in mine]
        fresh = [key for key in self._verdicts if key not in theirs and key not in mine]
        overlap = max(0, OVERLAP - len(theirs & mine.keys()))
        skipped = [key for key, label in mine.items() if label.value == SKIP]
        if not (self.share or self.colleagues):
            return shared[:overlap] + fresh + shared[overlap:] + skipped
        first = self._labelled_by_all() if overlap else []
        own, others = self._divided([key for key in fresh if key not in first], theirs, mine)
        ordered = [key for key in first if key not in mine] + own
        rest = [] if self.share else others + shared
        return list(dict.fromkeys(ordered + rest + skipped))

    @property
    def colleagues(self) -> list[str]:
        """Those who are labelling this run into the same file right now."""
        given = len(self._given)
        return sorted(who for who, then in self._last_heard.items() if given - then < _AWAY_AFTER)

    def _labelled_by_all(self) -> list[str]:
        """The start of the draw, in whole cases."""
        cases = {verdict.position for verdict in islice(self._verdicts.values(), OVERLAP)}
        return [key for key, verdict in self._verdicts.items() if verdict.position in cases]

    def _divided(
        self, keys: list[str], theirs: set[str], mine: Collection[str]
    ) -> tuple[list[str], list[str]]:
        """This person's, and those that are left to others."""
        if self.share:
            owners = deal(self._draw, self.share.people)
            left = {position for position, owner in owners.items() if owner != self.share.number}
        else:
            people = sorted([self.by, *self.colleagues])
            by_them, by_me = (
                {self._verdicts[key].position for key in done if key in self._verdicts}
                for done in (theirs, mine)
            )
            seat = Share(people.index(self.by) + 1, len(people))
            draw = list(dict.fromkeys(verdict.position for verdict in self._verdicts.values()))
            left = (by_them | left_to_others(draw, seat, by_them | by_me)) - by_me
        own = [key for key in keys if self._verdicts[key].position not in left]
        return own, [key for key in keys if self._verdicts[key].position in left]

    def _hear_from_others(self) -> bool:
        """Take in the labels that others have written since. True if there were any."""
        if (stamp := file_stamp(self.path)) == self._stamp:
            return False
        try:
            labels = read_labels(self.path)
        except UserError:  # A merge is under way, or a line is half written.
            return False
        known = {(one.by, one.at) for one in self._labels}
        for one in labels:
            new = one.by != self.by and (one.by, one.at) not in known
            if new and not one.by_hand and one.item.key in self._verdicts:
                self._last_heard[one.by] = len(self._given)
        self._labels, self._stamp = labels, stamp
        return True

    def _deal_again(self) -> None:
        if not self._by_hand:
            seen = {label.item.key for label, _ in self._given}
            self._queue = [key for key in reversed(self._ordered()) if key not in seen]

    def take_share(self, share: Share | None) -> None:
        if self._by_hand:
            raise UserError("cases that are picked by hand cannot be shared out")
        self.share = share
        self._deal_again()
        self.note, self.item = "", self._load()

    def _load(self) -> Item | None:
        return self._judged.item(self._verdicts[self._queue[-1]]) if self._queue else None

    def _save(self, label: Label) -> Label:
        label = replace(label, at=journal.timestamp())
        up_to_date = file_stamp(self.path) == self._stamp
        save_label(self.path, label)
        self._stamp = file_stamp(self.path) if up_to_date else None
        self._labels = standing([*self._labels, label])
        return label

    def give(self, value: str) -> None:
        """Save a label or a skip for the item that is shown, and move on."""
        if self.item is not None:
            earlier = self._mine().get(self.item.key)
            label = Label(self.item, value, self.by, note=self.note, by_hand=self._by_hand)
            if value == SKIP and earlier:  # A skip erases no label that was given before.
                label = earlier
            self._given.append((self._save(label), earlier))
            self._queue.pop()
            if self._hear_from_others() or self._last_heard:
                self._deal_again()
            if len(self._given) == 1:
                self.finish()  # So that the labels count even if the app is killed.
            self.note, self.item = "", self._load()

    def given_so_far(self) -> list[Label]:
        """This person's labels on this run, from any sitting, the newest first."""
        return [label for label in reversed(self._mine().values()) if label.value != SKIP]

    def go_back_to(self, label: Label) -> None:
        """Show its answer again. The next label takes its place, in the draw too."""
        key = label.item.key
        self._queue = [*(other for other in self._queue if other != key), key]
        self.note, self.item = label.note, self._load()

    def undo(self) -> Label | None:
        """Withdraw the last label given from this queue, and show its item again."""
        if not self._given:
            return None
        label, earlier = self._given[-1]
        self._save(earlier or replace(label, value=UNDONE, note=""))
        self._given.pop()
        self._queue.append(label.item.key)
        self.note, self.item = label.note, label.item
        return label

    @property
    def has_given(self) -> bool:
        return bool(self._given)

    def _judges(self) -> list[LabelledJudge]:
        judges = judges_of_run(self._judged, self._labels)
        return [one for one in judges if self.check in (None, one.record.check)]

    def finish(self) -> None:
        """Record the calibration, so that the verdict reflects these labels."""
        for labelled in self._judges():
            labelled.remember()

    def _labels_to_cover(self, cases: int) -> int | None:
        """How many are still wanted on the first cases of the draw; None if the run has fewer."""
        deciding = {one.check for one in self._judged.verdicts if self._judged.decides(one)}
        if self.check and deciding != {self.check}:
            return None  # A case counts only once all of its checks are labelled.
        verdicts = [one for one in self._verdicts.values() if self._judged.decides(one)]
        said = {one.item.key: one.value for one in self._labels if not one.by_hand}
        lost = {verdict.position for verdict in verdicts if said.get(verdict.key) == SKIP}
        positions = dict.fromkeys(one.position for one in verdicts if one.position not in lost)
        first = set(list(positions)[:cases])
        if len(first) < cases:
            return None
        return sum(one.position in first and one.key not in said for one in verdicts)

    def _outlook_when_one_sided(self) -> tuple[int, str]:
        """The estimate of labels to measure the judge would only climb."""
        gate, candidates = self._judged.spec.gate, len(self._judged.run.plan.candidates)
        corrected = corrected_for(self._judged, self._side, self._labels)
        if corrected and corrected.interval[0] > -gate.tolerance:
            return 0, "enough: the labels rule out the drop by themselves"
        cases = cases_needed(gate.tolerance, gate.alpha / candidates)
        if wanted := cases and self._labels_to_cover(max(cases, FEWEST_CASES)):
            return (
                wanted,
                f"at least {wanted:,} more for the labels to rule out the drop by themselves",
            )
        return 0, "these answers are too alike to measure the judge: label a more mixed run"

    @property
    def _left(self) -> int:
        """About how many answers nobody has labelled, those in others' shares included."""
        return len(self._queue) * (self.share.people if self.share else 1)

    def _outlook(self, done: int) -> tuple[int, str]:
        judges, min_kappa = self._judges(), self._judged.spec.gate.min_kappa
        if wanted := sum(
            labelled.labels_to_measure("test")
            for labelled in judges
            if standing_of(labelled, min_kappa).state != "measured"
        ):
            steps = {standing_of(labelled, min_kappa).next_step for labelled in judges}
            if wanted > self._left and "label-other-answers" in steps:
                return self._outlook_when_one_sided()
            beyond = ", over several runs" if wanted > self._left else ""
            return wanted, f"about {wanted:,} more to measure the judge{beyond}"
        # Worked out afresh only now and then, or it would tell whether the judge just agreed.
        if self._settling is None or abs(done - self._settling[0]) >= _STEP:
            each = [
                labels_to_settle(table_of(b.observations("test")), min_kappa, b.scale)
                for b in judges
            ]
            total = None if None in each else ceil(sum(n or 0 for n in each) / _STEP) * _STEP
            self._settling = done, total
        since, total = self._settling
        if total and (wanted := total - (done - since)) <= self._left:
            return wanted, f"about {wanted:,} more to settle whether to trust the judge"
        passes_or_fails = not all(standing_of(one, min_kappa).only_scores for one in judges)
        if passes_or_fails and (wanted := self._labels_to_cover(FEWEST_CASES) or 0):
            return wanted, f"{wanted:,} more to correct the pass rate for the judge's errors"
        if total == 0:
            return 0, "enough to tell whether to trust the judge"
        return 0, "the judge is measured, and too near the bar for this run to settle"

    def progress(self) -> LabelProgress:
        done = sum(label.value != SKIP for label in self._mine().values())
        total = len(self._verdicts)
        if self._by_hand:
            outlook = f"{count(len(self._queue), 'item')} left, picked by hand"
            return LabelProgress(total - len(self._queue), total, total, outlook)
        wanted, outlook = self._outlook(done)
        return LabelProgress(done, total, min(done + wanted, total), outlook)

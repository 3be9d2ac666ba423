"""Review one candidate of a run: its verdict, its cases and groups, and people's notes on them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tui_regress.compare import linked
from tui_regress.compare.case_index import FLAKY
from tui_regress.compare.fixes import FIX_MARKS, FixResult
from tui_regress.compare.judge_evidence import JudgeEvidence
from tui_regress.compare.result import (
    BehaviourRow,
    Circumstances,
    ClassResult,
    Comparison,
    Group,
    Reviewed,
)
from tui_regress.compare.verdict import decide
from tui_regress.errors import UserError, did_you_mean
from tui_regress.judge.journal import journal_path
from tui_regress.records import Explanation, Outcome
from tui_regress.review import cases as review_cases
from tui_regress.review.cases import CaseRow, CaseRows
from tui_regress.review.explanations import Explanations
from tui_regress.review.snapshot import Snapshot, stamp_of
from tui_regress.store import links, notes, outcomes_cache, trial
from tui_regress.store.listing import find_run
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.suite.differences import differences, same_address
from tui_regress.trial.opinions import journals_of

if TYPE_CHECKING:
    from tui_regress.compare.outlook import Outlook
    from tui_regress.trial.record import TrialRecord


class Review:
    """It shows the run as it was when first read, until `refresh`. Notes are always current."""

    def __init__(self, run: RunFile, side: int, price_date: date | None = None):
        self.run = run
        self.side = side
        self.price_date = price_date
        self.logs: list[Path] = []
        """The decision logs that its reports read, in place of the one beside the suite."""
        self._marks = notes.Marks(run, side)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.run.__exit__(kind, error, trace)

    @cached_property
    def _snapshot(self) -> Snapshot:
        return Snapshot(self.run, self.side, self.price_date)

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations(self.run, self.side, lambda: self._snapshot.index)

    @cached_property
    def _judge(self) -> JudgeEvidence | None:
        if not self._snapshot.judged:
            return None
        from tui_regress.judge.calibration.evidence import evidence_for

        return evidence_for(self.run, self.side)

    def refresh(self) -> bool:
        """Take in new answers, grades and labels. True if there were answers or grades."""
        vars(self).pop("_judge", None)
        if "_snapshot" in vars(self) and self._snapshot.stamp == stamp_of(self.run):
            return False
        self._snapshot = Snapshot(self.run, self.side, self.price_date)
        return True

    # The verdict

    def _untrusted(self) -> frozenset[str]:
        judges, gate = self._judge.judges if self._judge else [], self._snapshot.spec.gate
        return frozenset(one.fingerprint for one in judges if one.untrusted(gate.min_kappa))

    def _circumstances(self) -> Circumstances:
        run, plan, snapshot, state = self.run, self.run.plan, self._snapshot, self.run.state
        gate, edits, notices = snapshot.spec.gate, run.edits(), run.notices
        agreed = run.spec(1).gate if snapshot.revision > 1 else gate
        if plan.samples == 1:  # The measures were then the same, and more samples take the mean.
            agreed = agreed.with_measure(gate.measure)
        gate_edited = gate != agreed
        if self.price_date:
            from tui_regress.review.prices import unpriced_notices

            notices += unpriced_notices(run, self.side, self.price_date)
        if snapshot.record:
            from tui_regress.review.trial_findings import trial_notices

            notices += trial_notices(snapshot.record)
        notices += self.explanations.notices()
        checks = {check.get("type") for check in snapshot.spec.checks}
        judges_pairs = "pairwise" in checks or snapshot.figures.pairwise is not None
        stopped_early = self.side in run.get("stopped_early", [])
        untrusted = self._untrusted()
        sides = plan.sides[BASELINE], plan.sides[self.side]
        unlike = differences(*sides, snapshot.spec)
        return Circumstances(
            run=run.id,
            revision=snapshot.revision,
            suite=plan.suite_name,
            created_at=plan.created_at,
            gate=gate,
            imported=plan.kind not in ("run", "trial"),
            running=state == "running",
            stop_reason=run.stop_reason,
            stopped_early=stopped_early,
            pairs_pending=judges_pairs and plan.kind == "run" and state != "finished",
            exploratory=run.exploratory,
            rounds=run.rounds(),
            edits=edits or (["the gate"] if gate_edited else []),
            gate_edited=gate_edited,
            replay=plan.replay,
            price_date=self.price_date,
            judge_cost_usd=snapshot.judge_cost_usd,
            run_notices=notices,
            outcomes=self.counts(),
            reviewed=self.reviewed(),
            groups=self.groups(),
            confusions=snapshot.index.legend.confusions,
            judge=self._judge,
            trusted_figures=snapshot.figures_without(untrusted) if untrusted else None,
            fix=snapshot.fix_result(plan.fix, untrusted) if plan.fix else None,
            differences=unlike,
            base=plan.base,
            identical_sides=plan.kind == "run" and not unlike and same_address(*sides),
        )

    def own_comparison(self) -> Comparison:
        """Without any run that is linked to this one."""
        snapshot, given = self._snapshot, self._circumstances()
        snapshot.cache()
        if given.base and given.base.gate and not given.trusted_figures:
            then = decide(snapshot.figures_under_base_gate, replace(given, gate=given.base.gate))
            given = replace(given, verdict_under_base_gate=then.verdict)
        return decide(snapshot.figures, given)

    def comparison(self) -> Comparison:
        """Cheap after the first call: only the verdict table is applied again."""
        own, link = self.own_comparison(), links.link_of(self.run, self.side)
        if link is None:
            return own
        if link.path is None:
            return linked.without_its_link(own, link.run)
        with Review(RunFile(link.path), link.side) as other:
            join = linked.settling if self.run.plan.kind == "trial" else linked.settled_by
            return join(own, other.own_comparison())

    @property
    def record(self) -> "TrialRecord | None":
        """What has become of each case, in a run whose disagreements are reviewed."""
        return self._snapshot.record

    def outlook(self) -> "Outlook":
        from tui_regress.compare.outlook import Outlook

        return Outlook(self._snapshot.samples, self._snapshot.figures, self._snapshot.spec.gate)

    def attempt(self) -> FixResult | None:
        """What this run fixed and broke, if it is an attempt at a prompt."""
        fix = self.run.plan.fix
        return self._snapshot.fix_result(fix, self._untrusted()) if fix and fix.attempt else None

    def headline(self) -> dict[str, Any]:
        """What a list of runs shows."""
        found = self.comparison()
        changed = {outcome: found.outcomes[outcome] for outcome in ("lost", "gained")}
        return {"verdict": found.verdict, "cases": found.overall.cases, **changed}

    def keep(self) -> None:
        """Store what is slow to work out, and what the run would otherwise travel without."""
        snapshot = self._snapshot
        if snapshot.record:
            snapshot.record.keep_reviews()
        elif not snapshot.is_stored:
            snapshot.store()
        self._marks.keep()
        if self._judge:
            from tui_regress.judge.calibration.evidence import keep_evidence

            keep_evidence(self.run, self.side, self._judge)

    def behaviour(self) -> list[BehaviourRow]:
        return self._snapshot.figures.behaviour

    def slice_fields(self) -> list[str]:
        return review_cases.slice_fields(self.run)

    def slices(self, field: str) -> list[ClassResult]:
        """By any field of the cases. They are exploratory, and never enter the verdict."""
        from tui_regress.compare.figures import measure_slices
        from tui_regress.store.outcomes import read_slices

        samples = self._snapshot.samples
        slices = read_slices(self.run, field, len(samples.ids))
        if slices.names == ["(none)"]:
            hint = did_you_mean(field, self.slice_fields())
            raise UserError(f"no case has a field {field!r}{hint}")
        if (record := self.record) and not self._snapshot.figures.passes_known:
            from tui_regress.compare.trial_figures import measure_trial_slices

            return measure_trial_slices(samples, record.cases, slices, record.gate)
        return measure_slices(samples, slices, self._snapshot.spec.gate)

    # Cases. One that a side has not finished is in no list.

    def counts(self) -> dict[Outcome, int]:
        return dict(self._snapshot.index.legend.counts)

    def class_names(self) -> list[str]:
        return self._snapshot.index.legend.classes

    def _rows(self, positions: Sequence[int]) -> CaseRows:
        index = self._snapshot.index

        def row(position: int) -> CaseRow:
            said = self.explanations.standing.get(position)
            return review_cases.case_row(self.run, index, self._marks.current(), position, said)

        return CaseRows(positions, row)

    def case(self, position: int) -> CaseRow | None:
        return self._rows([position])[0] if self._snapshot.index.outcome(position) else None

    def cases(
        self,
        outcome: Outcome | None = None,
        *,
        class_name: str | None = None,
        search: str | None = None,
        group: str | None = None,
        flaky: bool = False,
        unexplained: bool = False,
    ) -> CaseRows:
        """Lost first, then in suite order. `group` is a group's cause."""
        index = self._snapshot.index
        if outcome is None and (group is not None or unexplained):
            outcome = "lost"
        found: Sequence[int] = index.positions(outcome)
        if attempt := self.attempt():
            marks = [FIX_MARKS.index(mark) for mark in attempt.cases.values()]
            found = sorted(found, key=marks.__getitem__)
        if class_name is not None:
            found = [at for at in found if index.class_name(at) == class_name]
        if group is not None:
            found = [at for at in found if index.cause(at) == group]
        if flaky:
            found = [at for at in found if index.columns.flags[at] & FLAKY]
        if unexplained:
            explained = self.explanations.standing
            found = [at for at in found if at not in explained]
        if search:
            matches = review_cases.matching(self.run, self.side, index, search)
            found = [at for at in found if at in matches]
        return self._rows(found)

    def deal_both_pass(self, size: int = 20, seed: int = 0) -> CaseRows:
        """Random cases that both sides pass, from each class in turn. Unread ones come first."""
        index, read = self._snapshot.index, self._marks.current().read
        deck = list(index.positions("both-pass"))
        random.Random(seed).shuffle(deck)
        piles: defaultdict[str, list[int]] = defaultdict(list)
        for position in sorted(deck, key=read.__contains__):
            piles[index.class_name(position)].append(position)
        turns = chain.from_iterable(zip_longest(*(pile[:size] for pile in piles.values())))
        return self._rows([position for position in turns if position is not None][:size])

    # Triage

    def _lost_among(self, positions: Iterable[int]) -> list[int]:
        outcome = self._snapshot.index.outcome
        # A copy, since another thread may be marking cases.
        return [position for position in tuple(positions) if outcome(position) == "lost"]

    def groups(self) -> list[Group]:
        """The lost cases by cause, largest first."""
        index = self._snapshot.index
        explained = Counter(map(index.cause, self._lost_among(self.explanations.standing)))
        return [replace(group, explained=explained[group.cause]) for group in index.legend.groups]

    def reviewed(self) -> Reviewed:
        standing = self.explanations.standing
        said = [standing[position] for position in self._lost_among(standing)]
        return Reviewed(
            lost=self.counts()["lost"],
            read=len(self._lost_among(self._marks.current().read)),
            explained=len(said),
            must_fix=sum(one.kind == "must-fix" for one in said),
        )

    def positions_read(self) -> set[int]:
        return set(self._marks.current().read)

    def mark_read(self, position: int) -> None:
        self._marks.mark_read(position)

    def explain(
        self, positions: Iterable[int], explanation: Explanation, *, overrule: bool = False
    ) -> Path:
        """Saved at once, in the file that is returned. See `Explanations.add`."""
        saved_in = self.explanations.add(positions, explanation, overrule=overrule)
        store_verdicts(self.run.path)
        return saved_in


def _opened(run: RunFile | Path | str) -> RunFile:
    return run if isinstance(run, RunFile) else RunFile(find_run(run))


def reviews_of(run: RunFile | Path | str, price_date: date | None = None) -> list[Review]:
    """One for each candidate."""
    run = _opened(run)
    return [Review(run, side, price_date) for side in run.plan.candidates]


def verdict_sources(suite_path: Path | None, suite_name: str) -> list[str]:
    """The files beside a run that its verdict rests on."""
    kinds = ("labels", "calibrations", "reviews", "explanations")
    in_home = journal_path("explanations", None, suite_name)
    return [str(in_home), *(str(journal_path(kind, suite_path, suite_name)) for kind in kinds)]


def store_verdicts(path: Path) -> None:
    """After a change to a run, its notes or its labels, so that it is listed and opened at once.

    Nothing depends on it, so a disk that is full or read-only is no fault.
    """
    with suppress(UserError), RunFile(path) as run:
        if run.state == "running":
            return
        sources = verdict_sources(run.plan.suite_path, run.plan.suite_name)
        sources += map(str, journals_of(run) if trial.setup_of(run) else [])
        found = (links.link_of(run, side) for side in run.plan.candidates)
        sources += [str(link.path) for link in found if link and link.path]
        reviews = reviews_of(run)
        for review in reviews:  # First, since the headlines record which explanations they rest on.
            review.explanations.keep()
        with outcomes_cache.keeping_headlines(run, sources) as headlines:
            for review in reviews:
                review.keep()
                headlines.append(review.headline())
        run.checkpoint()


def open_review(
    run: RunFile | Path | str, candidate: str | int | None = None, price_date: date | None = None
) -> Review:
    """`candidate` is a name, a model ID or a side's number; a run with several needs one."""
    reviews = reviews_of(run, price_date)
    sides = reviews[0].run.plan.sides
    if candidate is None and len(reviews) == 1:
        return reviews[0]
    by_name = [r for r in reviews if candidate in (r.side, sides[r.side].name)]
    found = by_name or [r for r in reviews if candidate == sides[r.side].settings.id]
    if len(found) == 1:
        return found[0]
    names = ", ".join(sides[review.side].name for review in reviews)
    if reviews[0].run is not run:
        reviews[0].run.close()
    if candidate is None or found:
        raise UserError(f"this run has several candidates; choose one with --candidate: {names}")
    raise UserError(f"this run has no candidate {candidate!r}; it has {names}")

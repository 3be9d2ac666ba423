"""Work out a suite from a spreadsheet or log. Nothing is written until `scaffold.write_suite`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_regress.authoring import offers, unsent
from tui_regress.authoring.attached import attached_files, move_in
from tui_regress.authoring.personal import PersonalData, personal_data_in
from tui_regress.authoring.propose import ProposedCheck, labels_of, needs_a_judge, propose_checks
from tui_regress.authoring.sample import draw
from tui_regress.authoring.scrub_files import scrub_entries
from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.cells import is_blank
from tui_regress.files.loose import loose_json
from tui_regress.files.rows import holds_more_rows_than
from tui_regress.logs.mapping import Mapping
from tui_regress.logs.reader import Logged, LogReader, give_ids, recorded_row, request_id
from tui_regress.records import Attachment, Case
from tui_regress.scrub.scrubber import NOT_FOUND, Scrubber, in_words
from tui_regress.suite.cases import lookalike_classes, too_many_cases
from tui_regress.suite.turns import with_turns
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text, variable_names

DEFAULT_JUDGE = "anthropic:claude-haiku-5-5"

USUAL_SIZE = 300
WORTH_SAMPLING = 2000


@dataclass(frozen=True)
class Intake:
    """Which of a source's requests become cases, and in what state."""

    size: int | None = None
    """Draw this many by class, in proportion to traffic. A draw takes a repeated request once."""
    distinct: bool = False
    scrubbed: bool = False
    expect_logged: bool = False
    """The logged answer is the expected value."""


@dataclass
class Draft:
    cases: list[Case]
    checks: list[ProposedCheck]
    system: str | None = None
    user: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    tools: list[dict[str, Any]] = field(default_factory=list)
    judge: str | None = None
    answers: list[dict[str, Any]] = field(default_factory=list)
    """The logged answers, as the lines of a `recorded:` file."""
    files: dict[str, Attachment] = field(default_factory=dict)
    """The images and PDFs to copy, by their paths in the suite's folder."""
    notes: list[str] = field(default_factory=list)
    """What the user should know or do before the first run."""

    def personal_data(self) -> PersonalData:
        return personal_data_in([*(case.as_row() for case in self.cases), *self.answers])


def _read(sources: Sequence[Path], reader: LogReader) -> list[Logged]:
    for path in sources:
        if holds_more_rows_than(path, limits.MAX_CASES):
            raise too_many_cases(path)
    entries: list[Logged] = []
    for path, row in reader.rows():
        reader.note_batch_answer(row)
        entries += reader.entries(path, row)
        if len(entries) > limits.MAX_CASES:
            raise too_many_cases(path)
    if not entries:
        raise reader.nothing_found()
    reader.join_batch_answers(entries)
    return entries


def _without_repeats(entries: list[Logged], mapping: Mapping) -> list[Logged]:
    """Rows that expect different answers both stay: which is right is for a person to say."""
    kept: dict[tuple[str, str], Logged] = {}
    for entry in entries:
        asked = request_id(entry.case, mapping, digits=32), as_text(entry.case.expected).strip()
        if asked not in kept or ("output" in entry.answer and "output" not in kept[asked].answer):
            kept[asked] = entry
    return list(kept.values())


def _chosen(
    sources: Sequence[Path], mapping: Mapping, intake: Intake, skip_bad: bool
) -> tuple[list[Logged], list[str]]:
    if intake.size is not None:
        drawn = draw(sources, mapping, intake.size, skip_bad=skip_bad)
        requests = count(sum(one.requests for one in drawn.classes), "request")
        taken = f"drew {len(drawn.entries):,} of {requests}, by class and with no repeats"
        return drawn.entries, [taken, *drawn.notes]
    reader = LogReader(sources, mapping, skip_bad=skip_bad)
    read = _read(sources, reader)
    entries, notes = _without_repeats(read, mapping) if intake.distinct else read, reader.notes()
    if len(entries) < len(read):
        notes.append(f"left out {count(len(read) - len(entries), 'repeated request')}")
    notes += lookalike_classes(sorted({entry.case.class_name for entry in entries}))
    if renamed := give_ids(entries, mapping):
        notes.append(f"{count(renamed, 'id')} appeared twice; the later row got a new one")
    if len(entries) > WORTH_SAMPLING:
        notes.append(f"with a size, such as {USUAL_SIZE}, the suite would be cheaper to run")
    return entries, notes


def _expecting_logged(entries: list[Logged], notes: list[str]) -> list[Logged]:
    answered = [entry for entry in entries if not is_blank(entry.answer.get("output"))]
    if not answered:
        raise UserError("no row has a logged answer in words, so there is none to expect")
    for entry in answered:
        entry.case.expected = entry.answer["output"].strip()
    if unanswered := len(entries) - len(answered):
        notes.append(f"left out {count(unanswered, 'request')} with no logged answer in words")
    notes.append(
        "the logged answers are the expected values, so until you have corrected them, a "
        "candidate loses every case on which it differs, even where it is right"
    )
    return answered


def _scrubbed(entries: list[Logged], notes: list[str]) -> list[Logged]:
    scrubber = Scrubber()
    cleaned = scrub_entries(entries, scrubber)
    notes.append(f"scrubbing replaced {in_words(scrubber.counts)}. {NOT_FOUND}")
    pairs = zip(entries, cleaned, strict=True)
    if any(old.case.fields.get("system") != new.case.fields.get("system") for old, new in pairs):
        notes.append("scrubbing changed the system prompt too: compare it with your product's")
    return cleaned


def _is_literal(text: Any) -> bool:
    """Whether the text can stand in a template in TOML and be sent as it is."""
    return (
        isinstance(text, str)
        and not variable_names(text)
        and text.encode("utf-8", "replace").decode() == text
    )


def _set_system_prompt(draft: Draft, instruction: str | None) -> None:
    prompts = [case.fields.get("system") or "" for case in draft.cases]
    if not any(prompts):
        labels = labels_of(draft.cases)
        listing = "Answer with one of these labels and nothing else:\n" + ", ".join(labels)
        draft.system = instruction or (listing if labels and _is_literal(listing) else None)
        draft.notes.append("the file has no system prompt: put your product's in [prompt]")
    elif _is_literal(prompts[0]) and all(prompt == prompts[0] for prompt in prompts):
        draft.system = prompts[0]
        for case in draft.cases:
            del case.fields["system"]
    else:
        draft.system = "{{system}}"
        for case, prompt in zip(draft.cases, prompts, strict=True):
            case.fields["system"] = prompt


def set_call_settings(draft: Draft, entries: list[Logged], kept: Sequence[str] = ()) -> None:
    """`kept` are the settings that the caller carries over itself."""
    sent = [entry.answer["params"] for entry in entries if "params" in entry.answer]
    for name in sorted({name for params in sent for name in params}):
        if len({params.get(name) for params in sent}) == 1:
            draft.params[name] = sent[0][name]
        else:
            draft.notes.append(
                f"{name} differs between the logged calls, so [params] leaves it out"
            )
    tools = {tool["name"]: tool for entry in entries for tool in entry.answer.get("tools", ())}
    draft.tools = list(tools.values())
    not_kept = {name for entry in entries for name in entry.answer.get("not_kept", ())}
    if names := sorted(not_kept - set(kept)):
        listed = one_line(", ".join(names), 200)
        draft.notes.append(f"the logged calls also had {listed}: add what you need to the suite")
    steps = (step for entry in entries for step in entry.answer.get("steps", ()))
    if called := sorted({step["name"] for step in steps if step.get("name")} - tools.keys()):
        listed = one_line(", ".join(called), 200)
        draft.notes.append(f"the log does not define the tools {listed}: add them as [[tools]]")


def _asks_for_json(entries: list[Logged], system: str | None) -> bool:
    """Then a list of texts is the one right answer, and not a choice of them."""
    listing = (entry for entry in entries if isinstance(loose_json(entry.case.expected), list))
    return any(
        isinstance(loose_json(entry.answer.get("output")), list)
        or "json" in f"{system} {entry.case.fields.get('system')} {entry.case.input}".lower()
        for entry in listing
    )


def _with_offers(draft: Draft, kinds: Sequence[str]) -> list[ProposedCheck]:
    """`factuality` asks what the proposed rubric would, so it takes that one's place."""
    chosen = [offers.taken(kind, draft.cases) for kind in dict.fromkeys(kinds)]
    replaced = "llm-rubric" if "factuality" in kinds else None
    if "similar" in kinds:
        draft.notes.append(f"similar needs an embedding model; it names {offers.DEFAULT_EMBEDDER}")
    return [check for check in draft.checks if check.settings["type"] != replaced] + chosen


def _set_checks(draft: Draft, judge: str | None) -> None:
    by_id = {case.id: case for case in draft.cases}
    for check in draft.checks:
        for case_id in check.case_ids or ():
            by_id[case_id].checks = [check.settings]
    own_rubrics = any(needs_a_judge(raw) for case in draft.cases for raw in case.own_checks)
    needed = own_rubrics or any(check.judged for check in draft.checks)
    draft.judge = judge or (DEFAULT_JUDGE if needed else None)
    if needed and not judge:
        draft.notes.append(f"some checks need a judge; [judge] names {DEFAULT_JUDGE}")
    if any(check.settings["type"] == "one-of" for check in draft.checks):
        draft.notes.append("if the model must answer with the whole list, use json-equals instead")
    unchecked = all(
        case.expected is None and not (case.checks or case.turns) for case in draft.cases
    )
    if unchecked and len({case.class_name for case in draft.cases}) > 1:
        draft.notes.append("if the class is the right answer, use its column as `expected` too")


def draft_suite(
    source: Path | Sequence[Path],
    mapping: Mapping,
    *,
    system: str | None = None,
    params: dict[str, Any] | None = None,
    judge: str | None = None,
    skip_bad: bool = False,
    intake: Intake = Intake(),
    also_check: Sequence[str] = (),
) -> Draft:
    """By default every request becomes a case. The keywords win over what was logged."""
    sources = [source] if isinstance(source, Path) else source
    entries, said = _chosen(sources, mapping, intake, skip_bad)
    if intake.expect_logged:
        entries = _expecting_logged(entries, said)
    files = attached_files([entry.case for entry in entries], sources)
    if intake.scrubbed:
        entries = _scrubbed(entries, said)
    cases = [
        with_turns(entry.case, []) if mapping.get("turns") else entry.case for entry in entries
    ]
    checks = propose_checks(cases, lists_are_json=_asks_for_json(entries, system))
    draft = Draft(cases, checks, system=system, files=move_in(cases, files), notes=said)
    draft.user, instruction, notes = unsent.user_prompt(cases, system)
    if system is None:
        _set_system_prompt(draft, instruction)
    draft.notes += [*notes, *unsent.other_fields(cases, [draft.system, draft.user])]
    draft.notes += unsent.untranslatable_parts(cases)
    set_call_settings(draft, entries)
    draft.params |= params or {}
    draft.checks = _with_offers(draft, also_check)
    _set_checks(draft, judge)
    unanswered = sum("output" not in entry.answer for entry in entries)
    if unanswered < len(entries):
        draft.answers = [recorded_row(entry) for entry in entries]
        if unanswered:
            draft.notes.append(
                f"no logged answer for {count(unanswered, 'case')}: each is an error"
            )
    return draft

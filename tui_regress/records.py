"""The plain records that every package shares: a case, an answer and its grade."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

DEFAULT_CLASS = "all"
ID_DIGITS = 12
"""Of an id that is derived from what a case asks."""
SYSTEM_ROLES = ("system", "developer")
LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""What the APIs call the output limit."""
ATTACHED = "attached_files"
"""In a stored row: what the files were that its `attachments` named."""

Status = Literal["pass", "fail", "error", "ungraded"]
"""`error`: the call gave no usable answer. `ungraded`: the answer got no usable verdict."""

Stop = Literal["end", "length", "tool_call", "refusal", "step_limit", "diverged", "other"]
UNFINISHED: tuple[Stop, ...] = ("length", "step_limit", "diverged")
"""The stops after which a conversation cannot go on."""
StepKind = Literal[
    "request", "thinking", "text", "tool_call", "tool_result", "user", "passages", "system",
]  # fmt: skip
"""The last three are only in conversations: `user` opens a turn, `passages` holds in `arguments`
what was retrieved for it, and `system` is an imported conversation's own prompt."""
Outcome = Literal["lost", "gained", "both-fail", "both-pass"]
ExplanationKind = Literal["noise", "bad-case", "accepted", "must-fix"]
Measure = Literal["all", "mean"]
Method = Literal["score", "running"]
Route = Literal["samples", "cases", "trial"]
"""What a later round of a run added."""
Winner = Literal["baseline", "candidate", "tie", "ungraded"]
StopKind = Literal[
    "interrupted", "spend-cap", "rate-limit", "quota", "no-access",
    "unreachable", "outage", "rejected", "failed",
]  # fmt: skip
"""An `outage` left failed calls to retry, and a `rejected` side needs other settings."""


@dataclass(frozen=True, slots=True)
class _Spelt:
    written: dict[str, Any] = field(default_factory=dict, kw_only=True, compare=False, repr=False)
    """The JSON that this was read from. An API that spells it so is sent that, whole."""


@dataclass(frozen=True, slots=True)
class TextPart(_Spelt):
    text: str


@dataclass(frozen=True, slots=True)
class MediaPart(_Spelt):
    """An image or a file, given by one of `data`, `url` and `file_id`."""

    kind: Literal["image", "file"]
    media_type: str = ""
    data: str = ""
    """In base64."""
    url: str = ""
    file_id: str = ""
    """An upload, which only the provider that holds it can read."""
    name: str = ""
    detail: str = ""
    """The resolution that OpenAI is asked to look at an image in."""


@dataclass(frozen=True, slots=True)
class ToolCallPart(_Spelt):
    call_id: str | None
    name: str
    arguments: str
    """JSON text, or whatever the model wrote in its place."""


@dataclass(frozen=True, slots=True)
class ToolResultPart(_Spelt):
    call_id: str | None
    parts: tuple["Part", ...]


@dataclass(frozen=True, slots=True)
class OpaquePart(_Spelt):
    """A part of a type that has no translation. It is passed on as it was written."""

    kind: str


Part = TextPart | MediaPart | ToolCallPart | ToolResultPart | OpaquePart


@dataclass(frozen=True, slots=True)
class Message(_Spelt):
    """One turn of a conversation, whichever API it came from or goes to."""

    role: str
    parts: tuple[Part, ...]
    name: str | None = None

    @classmethod
    def of(cls, role: str, text: str) -> "Message":
        return cls(role, (TextPart(text),) if text else ())

    @property
    def is_system(self) -> bool:
        return self.role in SYSTEM_ROLES


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a file that goes with a question. Its bytes are read only when needed."""

    name: str
    media_type: str
    size: int
    sha256: str
    read: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)
    link: MediaPart | None = field(default=None, compare=False, repr=False)
    """In place of `read`, for what a message gives by URL or as an upload."""

    @property
    def is_at_hand(self) -> bool:
        """False for one that only a row tells of."""
        return bool(self.read or self.link)

    def as_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _ATTACHMENT_KEYS}

    @classmethod
    def from_rows(cls, rows: Any) -> tuple["Attachment", ...]:
        """Nothing, if this is some other field of the same name."""
        ours = isinstance(rows, list) and all(
            isinstance(row, dict) and {k: type(v) for k, v in row.items()} == _ATTACHMENT_KEYS
            for row in rows
        )
        return tuple(cls(**row) for row in rows) if ours else ()


_ATTACHMENT_KEYS = {"name": str, "media_type": str, "size": int, "sha256": str}


@dataclass(slots=True)
class UserTurn:
    """One of the user's messages in a conversation, and how the answer to it is graded."""

    input: Any
    expected: Any = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    flags: dict[str, bool] = field(default_factory=dict)
    """`should_refuse` and `should_ask`."""

    def as_row(self) -> dict[str, Any]:
        named = {"input": self.input, "expected": self.expected, "checks": self.checks or None}
        return {name: value for name, value in named.items() if value is not None} | self.flags

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "UserTurn":
        rest = dict(row)
        return cls(rest.pop("input"), rest.pop("expected", None), rest.pop("checks", []), rest)


@dataclass(slots=True)
class Case:
    """One row of a suite.

    `fields` holds every other column: template variables and slices. These have a meaning:
    `retrieved` (a list of `{"id", "text"}`), `tool_results` (a list of `{"name", "arguments",
    "result"}`), the flags `should_refuse`, `should_ask` and `hard` (bools), `traffic_share`
    (the class's share of traffic, a float) and `incident` (`{"date", "link"}`).
    """

    id: str
    class_name: str = DEFAULT_CLASS
    input: Any = None
    messages: list[dict[str, Any]] | None = None
    """Earlier turns in the Chat Completions shape, tool calls and results included."""
    expected: Any = None
    checks: list[dict[str, Any]] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    turns: list[UserTurn] = field(default_factory=list)
    """Sent one by one, after any `messages` and in place of `input`."""
    attachments: tuple[Attachment, ...] = ()
    """The files that the field of this name lists. They go with the first question."""

    def __post_init__(self) -> None:
        # Whether an accent is one character or two depends on what saved the file.
        self.class_name = unicodedata.normalize("NFC", self.class_name)

    def as_row(self) -> dict[str, Any]:
        """The case as a line of a JSONL case file; also its template variables."""
        named = {
            "id": self.id,
            "class": self.class_name,
            "input": self.input,
            "messages": self.messages,
            "expected": self.expected,
            "checks": self.checks or None,
        }
        row: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
        if self.turns:
            # The null tells a conversation from a case that has an ordinary field called `turns`.
            row |= {"input": None, "turns": [turn.as_row() for turn in self.turns]}
        attached = (
            {ATTACHED: [one.as_row() for one in self.attachments]} if self.attachments else {}
        )
        return row | self.fields | attached

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Case":
        """The reverse of `as_row`. Rows from users' files go through `suite.cases` instead."""
        rest = dict(row)
        turns = rest.pop("turns", []) if "input" in row and row["input"] is None else []
        if attachments := Attachment.from_rows(rest.get(ATTACHED)):
            del rest[ATTACHED]
        return cls(
            id=rest.pop("id"),
            class_name=rest.pop("class", DEFAULT_CLASS),
            input=rest.pop("input", None),
            messages=rest.pop("messages", None),
            expected=rest.pop("expected", None),
            checks=rest.pop("checks", []),
            fields=rest,
            turns=[UserTurn.from_row(turn) for turn in turns],
            attachments=attachments,
        )

    def at_turn(self, number: int | None) -> "Case":
        """A turn, counted from 1, as a single question. None is the whole, ending in the last."""
        if not self.turns:
            return self
        if number is None:
            fields = self.fields | {"turns": [turn.as_row() for turn in self.turns]}
            return replace(self, input=self.turns[-1].input, fields=fields, turns=[])
        turn = self.turns[number - 1]
        shared = {k: v for k, v in self.fields.items() if k not in ("should_refuse", "should_ask")}
        return replace(
            self,
            input=turn.input,
            expected=turn.expected,
            checks=turn.checks,
            fields=shared | turn.flags,
            turns=[],
        )

    @property
    def own_checks(self) -> list[dict[str, Any]]:
        """Those of its turns included."""
        return [*self.checks, *(check for turn in self.turns for check in turn.checks)]


@dataclass(slots=True)
class Usage:
    """Tokens of one call. `input` includes the cache counts and `output` includes `thinking`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` kept for an hour."""
    thinking: int = 0


@dataclass(slots=True)
class Step:
    """One event in a sample. Each model call opens with a `request` step that holds its meter."""

    kind: StepKind
    text: str = ""
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    """A tool call's parsed arguments; None, with the raw text in `text`, when they are not JSON."""
    usage: Usage | None = None
    cost_usd: float | None = None


def tool_calls(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.kind == "tool_call"]


@dataclass(slots=True)
class Answer:
    """One sample: all that a side did for one case, over any retries and tool turns.

    An unknown figure is None, never 0.
    """

    output: str = ""
    steps: list[Step] = field(default_factory=list)
    stop: Stop | None = None
    raw_stop: str | None = None
    error: str | None = None
    error_kind: str | None = None
    """A few words to group errors by, such as `HTTP 500` or `timeout`."""
    retrieved: list[dict[str, Any]] | None = None
    """Passages that the system under test retrieved itself; they replace the case's."""
    model: str | None = None
    """The model that the reply says answered."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    thinking_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    ttft_ms: float | None = None
    visible_ms: float | None = None
    """Time to the first token that a user would see, which comes after any thinking."""
    cached: bool = False
    retries: int = 0
    rate_limits: int = 0
    timeouts: int = 0
    masked: dict[str, str] = field(default_factory=dict)
    """In a stored answer: the secrets that it held, as `keys.secrets_in` gives them."""


CauseKind = Literal[
    "truncated", "step-limit", "diverged", "empty", "nothing-to-extract", "timed-out",
    "could-not-run", "holds", "failed", "unexplained", "no-result", "assorted", "mismatch",
    "long-answer", "letter-case", "extra-text", "differs", "equals", "contains", "not-contains",
    "starts-with", "not-starts-with", "matches", "not-matches", "lacks", "lacks-required",
    "contains-all", "contains-none", "answered", "not-allowed", "fact-missing", "all-facts",
    "forbidden-claim", "no-claim", "too-long", "too-short", "within-length", "no-number",
    "fraction", "not-a-number", "wrong-number", "same-number", "json-in-fence", "truncated-json",
    "invalid-json", "text-around-json", "not-json", "no-json", "is-json", "contains-json",
    "same-json", "field-missing", "field-wrong", "field-mismatch", "field-length", "field-same",
    "field-extra",
    "schema", "unknown-tool", "arguments-not-json", "not-called", "called", "needless-call",
    "no-call", "valid-calls", "in-order", "wrong-order", "extra-calls", "unknown-source",
    "within-limit", "over-limit",
    "few-citations", "no-citation", "known-sources", "markdown", "no-markdown", "refused",
    "not-refused", "question", "no-question", "status-note", "no-status-note", "judge-failed",
    "no-verdict", "not-judged", "not-graded", "no-grade", "no-score", "named-value", "named",
    "secret", "other-argument", "no-recording", "similar", "not-similar", "no-passages",
    "other-specific", "missing-specific", "extra-specific", "disputed-wording",
]  # fmt: skip
"""Stored in run files: never rename one. `checks.causes` has the words for each."""


@dataclass(frozen=True, slots=True)
class Cause:
    """What a failure has in common with others like it; lost cases are grouped by this."""

    kind: CauseKind
    subject: str = ""
    """A JSON path without list positions, a check's name, or what someone else called the cause."""
    expected: str | None = None
    got: str | None = None
    """Both are cut to one short line. `expected` is empty where it is too long to group by."""
    tool: str = ""


class Scale(NamedTuple):
    """The ends of a score's range. `worst` is the higher one where a lower score is better."""

    worst: float
    best: float

    @property
    def width(self) -> float:
        return abs(self.best - self.worst)

    def holds(self, score: float) -> bool:
        return min(self) <= score <= max(self)

    def __str__(self) -> str:
        return f"{min(self):g} to {max(self):g}"


UNIT_SCALE = Scale(0.0, 1.0)


@dataclass(slots=True)
class CheckResult:
    check: str
    """The check's name, or its type when it has none."""
    status: Literal["pass", "fail", "ungraded"]
    reason: str
    cause: Cause | None = None
    detail: dict[str, Any] | None = None
    """For a judged check: the judge's identity and raw reply."""
    score: float | None = None
    """What a check that scores the answer gave it, before any threshold or `not-`."""
    scale: Scale | None = None
    """None for a score whose range nobody declared."""
    decides: bool = True
    """False where the status says nothing about the answer, as when a score has no threshold."""
    turn: int | None = None
    """The turn of a conversation that was checked, from 1; None for the whole."""

    @property
    def title(self) -> str:
        return self.check if self.turn is None else f"{self.check}, turn {self.turn}"


@dataclass(slots=True)
class Grade:
    status: Status
    reason: str = ""
    cause: Cause | None = None
    results: list[CheckResult] = field(default_factory=list)


@dataclass(slots=True)
class PairGrade:
    """A pairwise judge's verdict on the two sides' answers to one sample."""

    check: str
    winner: Winner
    reason: str = ""
    detail: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class StopReason:
    """Why work on a run ended before it was finished. The kind decides the remedy."""

    kind: StopKind
    detail: str
    """What happened, as a clause, with no remedy."""
    advice: str = ""
    """The lines that show how to put a rejected side right."""

    def __str__(self) -> str:
        return f"{self.detail}\n{self.advice}".strip()


@dataclass(slots=True)
class Explanation:
    kind: ExplanationKind
    note: str
    by: str = ""
    at: str = ""
    carried_from: str = ""
    """The earlier run in which it was written, if it was not written in this one."""


@dataclass(frozen=True)
class Round:
    """A revision in which the cases from `first_case` on came to want `samples` samples."""

    revision: int
    route: Route
    first_case: int
    samples: int

"""Put one item to a judge: once for an answer, in both orders for a pair."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from tui_regress.checks.judged import Swap
from tui_regress.judge.grading.identity import Judge
from tui_regress.judge.grading.prompt import Question, question_for, verdict_field
from tui_regress.judge.grading.reply import NoVerdict, read_reply
from tui_regress.judge.items import UNGRADED, Item
from tui_regress.providers.base import Request
from tui_regress.providers.translation.media import with_attachments
from tui_regress.providers.translation.reading import read_messages
from tui_regress.records import LIMIT_NAMES, Answer, Case

Ask = Callable[[Judge, Request, Callable[[Answer], bool]], Awaitable[Answer]]
"""One call with its retries. The last argument says whether a reply is worth caching."""

OTHER_WAY = {"a": "b", "b": "a"}


@dataclass
class Ruling:
    verdict: str
    """One of the item's choices, or `ungraded`."""
    reason: str = ""
    orders: list[str] = field(default_factory=list)
    """For a pair: each order's verdict, in the item's own letters."""
    replies: list[str] = field(default_factory=list)
    cost_usd: float | None = None
    rubric_hash: str = ""
    score: float | None = None

    @property
    def flipped(self) -> bool | None:
        if len(self.orders) < 2 or UNGRADED in self.orders:
            return None
        return self.orders[0] != self.orders[1]

    def detail(self, judge: Judge, item: Item) -> dict[str, Any]:
        """What a run keeps beside a judged result."""
        whose = {"judge": judge.fingerprint, "name": judge.side.name, "identity": judge.identity}
        return whose | {"item": item.key} | vars(self)

    @classmethod
    def from_detail(cls, detail: dict[str, Any]) -> "Ruling":
        return cls(**{name: detail[name] for name in cls.__dataclass_fields__ if name in detail})


def settle(orders: list[str], swap: Swap) -> str:
    """One verdict from the verdicts of a pair's two orders."""
    if swap == "none":
        return orders[0]
    if UNGRADED in orders:
        return UNGRADED
    said = set(orders) - {"tie"} if swap == "average" else set(orders)
    return said.pop() if len(said) == 1 else "tie"


def total_cost(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(cost or 0.0 for cost in costs)


def request_for(judge: Judge, question: Question, limit_factor: int = 1) -> Request:
    params = {
        name: value * limit_factor if name in LIMIT_NAMES and isinstance(value, int) else value
        for name, value in judge.params.items()
    }
    case = Case(question.id, input=question.messages[-1]["content"])
    messages = with_attachments(read_messages(question.messages), question.attachments)
    return Request(case, 0, question.system, messages, params, response_schema=question.schema)


def _read(judge: Judge, item: Item, answer: Answer) -> tuple[str, str, float | None]:
    if answer.error is not None:
        raise NoVerdict(f"the judge's call failed: {answer.error}")
    if answer.stop == "length":
        raise NoVerdict("the judge's reply was cut off at its token limit", cut_off=True)
    if answer.stop == "refusal":
        raise NoVerdict("the judge refused")
    material = [*item.answers, item.input, *(text for _, text in item.passages)]
    return read_reply(answer.output, verdict_field(judge), judge.threshold, material, judge.scale)


async def _one_order(judge: Judge, item: Item, ask: Ask, *, swapped: bool) -> Ruling:
    def holds_verdict(answer: Answer) -> bool:
        try:
            _read(judge, item, answer)
        except NoVerdict:
            return False
        return True

    question = question_for(judge, item, swapped=swapped)
    answers = []
    for limit_factor in (1, 2):
        answers.append(await ask(judge, request_for(judge, question, limit_factor), holds_verdict))
        try:
            verdict, reason, score = _read(judge, item, answers[-1])
            break
        except NoVerdict as fault:
            verdict, reason, score = UNGRADED, str(fault), None
            if not fault.cut_off:
                break
    return Ruling(
        OTHER_WAY.get(verdict, verdict) if swapped else verdict,
        reason,
        replies=[answer.output for answer in answers if answer.error is None],
        cost_usd=total_cost([answer.cost_usd for answer in answers]),
        rubric_hash=item.rubric_hash,
        score=score,
    )


async def rule(judge: Judge, item: Item, ask: Ask) -> Ruling:
    if item.is_pair and item.answers[0] == item.answers[1]:
        return Ruling("tie", "the two answers are the same", cost_usd=0.0)
    first = await _one_order(judge, item, ask, swapped=False)
    if not item.is_pair or judge.settings.swap == "none" or first.verdict == UNGRADED:
        return first
    second = await _one_order(judge, item, ask, swapped=True)
    orders = [first.verdict, second.verdict]
    reason = first.reason
    if second.verdict == UNGRADED:
        reason = second.reason
    elif first.verdict != second.verdict:
        reason = f"{first.reason} — with A and B exchanged, it ruled otherwise: {second.reason}"
    return Ruling(
        settle(orders, judge.settings.swap),
        reason,
        orders,
        first.replies + second.replies,
        total_cost([first.cost_usd, second.cost_usd]),
        item.rubric_hash,
    )

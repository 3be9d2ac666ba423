"""Whether a log holds the whole of each request, by asking the logged model again, twice.

If it lacks the passages, or was cut short or scrubbed, a candidate answers a poorer question
than the baseline did, and loses.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import comb

from tui_regress.calls.caller import Caller, Dispatcher
from tui_regress.calls.ledger import Ledger, RunStopped
from tui_regress.calls.options import RunOptions
from tui_regress.errors import UserError
from tui_regress.logs.reader import Logged
from tui_regress.logs.resend import resent
from tui_regress.providers.base import Request
from tui_regress.records import Answer
from tui_regress.run.conversation import Conversation
from tui_regress.run.trial.drawing import logged_answer
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import dollars
from tui_regress.text.safe import one_line
from tui_regress.trial.agreement import compared_text

REQUESTS = 30
_LEVEL = 0.05


def _spent(cost_usd: float) -> str:
    """Said with every outcome, since a trial that is then not started has no run to record it."""
    return f" The check cost {dollars(cost_usd)}." if cost_usd else ""


@dataclass(frozen=True)
class LogCheck:
    model: str
    requests: int
    all_agree: int
    log_differs: int
    """The model agreed with itself, and not with the log."""
    replay_differs: int
    """One of its two answers agreed with the log, and the other did not."""
    cost_usd: float

    @property
    def faithful(self) -> bool | None:
        """None if the model agrees with itself too seldom to tell."""
        # Were the log just one more answer, it would be the odd one of three a third of the time.
        odd = self.log_differs + self.replay_differs
        chance = sum(comb(odd, n) * 2 ** (odd - n) for n in range(self.log_differs, odd + 1))
        if chance / 3**odd < _LEVEL:
            return False
        return True if 2 * (self.all_agree + self.log_differs) >= self.requests else None

    @property
    def sentence(self) -> str:
        return self._finding() + _spent(self.cost_usd)

    def _finding(self) -> str:
        figures = (
            f"Asked {self.requests} logged requests again, {self.model} agreed with itself on "
            f"{self.all_agree + self.log_differs} and with the log on "
            f"{self.all_agree + self.replay_differs / 2:g}"
        )
        if self.faithful is None:
            return f"{figures}, which is too seldom to tell whether the log holds whole requests."
        if self.faithful:
            return f"{figures}, so the log seems to hold the whole of each request."
        return (
            f"{figures}. The log probably lacks a part of each request, such as its prompt or "
            "passages, and a candidate would lose for that alone."
        )


async def _twice(
    dispatcher: Dispatcher, caller: Caller, requests: list[Request], suite: Suite
) -> list[object]:
    async with dispatcher:
        asked = [Conversation(caller, one, suite).finish() for one in requests for _ in range(2)]
        return list(await asyncio.gather(*asked, return_exceptions=True))


def check_faithfulness(
    sample: Sequence[Logged], side: Side, suite: Suite, fields: Sequence[str], options: RunOptions
) -> LogCheck:
    """Raises `UserError` if the model does not answer."""
    ledger = Ledger(options.max_spend)
    dispatcher = Dispatcher.for_options(options, ledger)
    caller, asked = dispatcher.caller(side, 0), []
    for entry in sample:
        with suppress(UserError):
            asked.append((entry, resent(entry, suite.spec, side, caller.provider).request))
        if len(asked) == REQUESTS:
            break
    replies = asyncio.run(_twice(dispatcher, caller, [request for _, request in asked], suite))
    found, fault = [], "no request can be sent to it"
    for (entry, _), *pair in zip(asked, replies[::2], replies[1::2], strict=True):
        texts = []
        for reply in pair:
            if isinstance(reply, BaseException) and not isinstance(reply, RunStopped):
                raise reply
            if isinstance(reply, Answer) and reply.error is None:
                texts.append(compared_text(reply, fields))
            else:
                fault = reply.error or "" if isinstance(reply, Answer) else str(reply)
        if len(texts) == 2:
            logged = logged_answer(entry, caller.pricer, whole_loop=caller.provider.runs_own_tools)
            found.append((texts[0] == texts[1], compared_text(logged, fields) in texts))
    if 2 * len(found) <= len(asked):
        cause = f"the log cannot be checked on {side.name}: {one_line(fault, 400)}"
        raise UserError(cause + _spent(ledger.spent_usd))
    counts = map(found.count, [(True, True), (True, False), (False, True)])
    return LogCheck(side.name, len(found), *counts, cost_usd=ledger.spent_usd)  # type: ignore[misc]

"""One metered call to a model: the cache, the cap, the deadline and the retries around it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from tui_regress.calls.advice import settings_lines
from tui_regress.calls.cache import ReplyCache
from tui_regress.calls.ledger import CallMissed, Ledger, Reservation, RunStopped
from tui_regress.calls.options import (
    DEFAULT_CONCURRENCY,
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT_SECONDS,
    RunOptions,
)
from tui_regress.calls.retrying import Retries
from tui_regress.calls.runaways import RunawayGuard
from tui_regress.calls.sleep_watch import SleepWatch
from tui_regress.calls.throttle import Spacing, Throttle
from tui_regress.errors import UserError
from tui_regress.providers.base import RETRIED, ProviderError, Reply, Request, StreamCut
from tui_regress.providers.faults import outcome_of
from tui_regress.providers.pricing import Pricer
from tui_regress.providers.registry import make_provider
from tui_regress.records import Step, StopKind, StopReason, Usage
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import content_hash
from tui_regress.text.numbers import count, duration
from tui_regress.text.safe import one_line

LONGEST_PAUSE_SECONDS = 15 * 60
"""A longer Retry-After is a quota in all but name, and stops the run."""

_STOPS_THE_RUN: dict[str, tuple[StopKind, str]] = {
    "auth": ("no-access", "was refused access"),
    "quota": ("quota", "has no quota left"),
}
_NOT_SENT_SETTINGS: dict[str, Any] = {
    "price": True,
    "max_cost_per_call": True,
    "requests_per_minute": True,
    "retires_on": True,
    "api_key_env": True,
    "prompt": {"system_file", "user_file"},
}


def _sent_settings(side: Side) -> dict[str, Any]:
    return side.settings.model_dump(mode="json", exclude=_NOT_SENT_SETTINGS)


def _untimed(reply: Reply) -> Reply:
    return replace(reply, latency_ms=None, ttft_ms=None, visible_ms=None)


@dataclass(slots=True)
class CallResult:
    """A call with its retries. Exactly one of `reply` and `error` is set."""

    reply: Reply | None = None
    error: ProviderError | None = None
    cost_usd: float | None = None
    meters: list[Step] = field(default_factory=list)
    """A `request` step for the last attempt, after one for each failed attempt that used tokens."""
    cached: bool = False
    retries: int = 0
    rate_limits: int = 0
    timeouts: int = 0

    def meter(self, usage: Usage | None, cost_usd: float | None) -> None:
        self.meters.append(Step("request", usage=usage, cost_usd=cost_usd))
        costs = [step.cost_usd for step in self.meters]
        self.cost_usd = None if None in costs else sum(filter(None, costs), 0.0)

    def as_batched(self, pricer: Pricer) -> "CallResult":
        """An outcome from preflight or the cache, at the batch price and without timings."""
        batched = replace(self, reply=self.reply and _untimed(self.reply), meters=[])
        for step in self.meters:
            batched.meter(step.usage, pricer.cost(step.usage) if step.usage else step.cost_usd)
        return batched


class Dispatcher:
    """What calls share: the limit in flight, each endpoint's pauses, the cap and the cache.

    Make the callers first; `async with` then opens and warms them.
    """

    def __init__(
        self,
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        retries: int = DEFAULT_RETRIES,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        ledger: Ledger | None = None,
    ):
        self.concurrency, self.retries, self.timeout = concurrency, retries, timeout
        self.ledger = ledger or Ledger()
        self.callers: list[Caller] = []
        self.cache: ReplyCache | None = None
        self.slots = asyncio.Semaphore(concurrency)
        self.in_flight = 0
        self.halted: StopReason | None = None
        """Why no more calls may be sent."""
        self.missed: StopReason | None = None
        """Why a call was left out while the others went on."""
        self.sleep_watch = SleepWatch()
        self._halt = asyncio.Event()
        self._exits = AsyncExitStack()

    @classmethod
    def for_options(cls, options: RunOptions, ledger: Ledger) -> Self:
        return cls(
            concurrency=options.concurrency,
            retries=options.retries,
            timeout=options.timeout,
            ledger=ledger,
        )

    def caller(
        self, side: Side, number: int | None = None, *, cache: bool = False, embeds: bool = False
    ) -> "Caller":
        """`number` is the side that its calls are charged to; None is the judge."""
        self.callers.append(Caller(self, side, number, cache, embeds))
        return self.callers[-1]

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as exits:
            if any(caller.uses_cache for caller in self.callers):
                self.cache = ReplyCache()
                exits.callback(self.cache.close)
            for caller in self.callers:
                exits.push_async_callback(caller.provider.close)
                await caller.provider.open()
                if not caller.provider.replay:
                    caller.pricer.rates()  # Loading the price list would hold up the first replies.
            exits.enter_context(self.sleep_watch.watching())
            self._exits = exits.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    def halt(self, reason: StopReason) -> None:
        """Calls in flight go on; any other raises `RunStopped`, with the first reason given."""
        self.halted = self.halted or reason
        self._halt.set()

    def check_not_halted(self) -> None:
        if self.halted:
            raise RunStopped(self.halted)

    async def sleep(self, seconds: float) -> None:
        """A wait that a halt cuts short, with `RunStopped`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._halt.wait()
        self.check_not_halted()

    def activity(self) -> str:
        if self.halted:
            return f"stopping, with {count(self.in_flight, 'call')} in flight"
        for caller in self.callers:
            if wait := caller.throttle.pause_left:
                return f"waiting {duration(max(wait, 1))}, as {caller.provider.endpoint} asked"
            if not self.in_flight and (wait := caller.limited_until - time.monotonic()) > 1:
                return f"waiting {duration(wait)} for the rate limit of {caller.side.name}"
        allowed = min((c.throttle.allowed for c in self.callers), default=self.concurrency)
        if allowed < self.concurrency:
            return f"slowed to {allowed} at once after 429s"
        if self.ledger.calls_held_back and self.in_flight:
            return f"slowed to {self.in_flight} at once by the spend cap"
        return ""

    def notices(self) -> list[str]:
        """What happened to the calls that a reader of their costs must know."""
        notices = [
            f"{count(caller.unmetered, 'failed attempt')} on {caller.side.name} reported no usage. "
            "The provider may bill them, and the costs shown leave them out."
            for caller in self.callers
            if caller.unmetered and caller.pricer.known
        ]
        notices += [
            f"The spend cap ended {count(caller.cut, 'reply', 'replies')} of {caller.side.name} "
            "that ran past the output limit, and asked again with more reserved. They count "
            "toward the cap, and the costs shown leave them out."
            for caller in self.callers
            if caller.cut
        ]
        if untimed := sum(caller.untimed for caller in self.callers):
            notices.append(
                f"The run was suspended with {count(untimed, 'call')} in flight. Their answers "
                "are kept, and left out of the timings."
            )
        if self.ledger.overruns:
            notices.append(
                f"{count(self.ledger.overruns, 'call')} cost more than the request allowed for, so "
                "the cap reserved more from then on. Give max_cost_per_call for a firm bound."
            )
        if self.cache and self.cache.write_failure:
            notices.append(f"Some replies could not be cached: {self.cache.write_failure}.")
        return notices


class Caller:
    """One side's calls."""

    def __init__(
        self, dispatcher: Dispatcher, side: Side, number: int | None, cache: bool, embeds: bool
    ):
        self.side, self.number, self.timeout = side, number, dispatcher.timeout
        self.provider = make_provider(side, embeds=embeds)
        self.pricer = Pricer(side)
        self.uses_cache = cache and not self.provider.replay
        self.retries = self.rate_limits = self.timeouts = self.unmetered = 0
        self.cut = self.untimed = self._successes = 0
        self.missed_faults = [0, 0, 0]
        """The part of `faults` that no answer holds, because its calls were given up."""
        self.limited_until = 0.0
        """When the next call that is waiting out a rate limit will be tried again."""
        self._runaways = RunawayGuard(self.provider, self.pricer)
        self._dispatcher = dispatcher
        neighbours = [
            c for c in dispatcher.callers if c.provider.endpoint == self.provider.endpoint
        ]
        self.throttle: Throttle = (
            neighbours[0].throttle if neighbours else Throttle(dispatcher.concurrency)
        )
        rate = side.settings.requests_per_minute
        same_rate = (
            c
            for c in neighbours
            if (c.side.model, c.side.settings.requests_per_minute) == (side.model, rate)
        )
        self.spacing: Spacing = next((c.spacing for c in same_rate), Spacing(rate))
        # The body holds the rest of the key. Sides that are set alike must not share replies, or
        # a model run against itself would show no noise.
        settings = _sent_settings(side)
        twins = sum(_sent_settings(c.side) == settings for c in neighbours if number is not None)
        self._identity = content_hash([settings, self.provider.endpoint, twins])

    @property
    def faults(self) -> tuple[int, int, int]:
        return self.retries, self.rate_limits, self.timeouts

    def worst_case(self, request: Request, pricer: Pricer | None = None) -> float | None:
        """The most that one attempt can cost; None when nothing bounds it."""
        if self.provider.replay:
            return 0.0
        limit = self.provider.output_limit(request)
        return (pricer or self.pricer).worst_case(self.provider.body(request), limit)

    def cost_of(self, reply: Reply, pricer: Pricer | None = None) -> float | None:
        """A reported cost of 0 is often a placeholder, so a known price comes before it."""
        priced = None if reply.cost_usd else (pricer or self.pricer).cost(reply.usage)
        return reply.cost_usd if priced is None else priced

    async def call(
        self, request: Request, keep: Callable[[Reply], bool] | None = None
    ) -> CallResult:
        """Raises `RunStopped` when no more may be sent, or `CallMissed` when only this call is
        left out. `keep` picks the replies worth caching."""
        if hit := await self.from_cache(request):
            return hit
        outcome = CallResult()
        try:
            await self._with_retries(request, outcome)
        except RunStopped:
            met = (outcome.retries, outcome.rate_limits, outcome.timeouts)
            self.missed_faults = [a + b for a, b in zip(self.missed_faults, met, strict=True)]
            raise
        if outcome.reply and (keep is None or keep(outcome.reply)):
            await self.to_cache(request, outcome.reply)
        return outcome

    def _cache_key(self, request: Request) -> str:
        return content_hash(
            [self._identity, self.provider.body(request), request.case.id, request.sample]
        )

    async def from_cache(self, request: Request) -> CallResult | None:
        if not (self.uses_cache and (cache := self._dispatcher.cache)):
            return None
        if not (reply := await asyncio.to_thread(cache.get, self._cache_key(request))):
            return None
        outcome = CallResult(reply, cached=True)
        outcome.meter(reply.usage, self.cost_of(reply))
        return outcome

    async def to_cache(self, request: Request, reply: Reply) -> None:
        if self.uses_cache and (cache := self._dispatcher.cache):
            await asyncio.to_thread(cache.put, self._cache_key(request), reply)

    async def _with_retries(self, request: Request, outcome: CallResult) -> None:
        retries = Retries(self._dispatcher.retries)
        while True:
            result, cost = await self._attempt(request)
            if isinstance(result, Reply):
                outcome.reply = result
                outcome.meter(result.usage, cost)
                return
            if isinstance(result, StreamCut):  # Our own doing; the cap bounds the repeats.
                self.cut += 1
                continue
            self._count(outcome, result)
            self.stop_if_hopeless(result)
            wait = None if self.provider.replay else retries.wait_after(result, self._successes)
            if wait is None and result.is_limit:
                raise self._rate_limited(result)
            if result.usage or wait is None:
                outcome.meter(result.usage, cost if self.pricer.known else None)
            elif result.billed:
                self.unmetered += 1
            if wait is None:
                outcome.error = result
                return
            if result.is_limit and self.limited_until < time.monotonic():
                self.limited_until = time.monotonic() + wait
            await self._dispatcher.sleep(wait)
            outcome.retries += 1
            self.retries += 1

    def _rate_limited(self, error: ProviderError) -> RunStopped:
        """A side that got nothing through during all of a call's retries stops the run."""
        dispatcher = self._dispatcher
        detail = f"{self.side.name} was rate-limited: {one_line(str(error), 600)}"
        reason = StopReason("rate-limit", detail)
        if dispatcher.retries and error.may_retry and not self.provider.replay:
            dispatcher.halt(reason)
            return RunStopped(reason)
        dispatcher.missed = dispatcher.missed or reason
        return CallMissed(reason)

    def _count(self, outcome: CallResult, error: ProviderError) -> None:
        if error.fault == "rate_limit":
            outcome.rate_limits += 1
            self.rate_limits += 1
        elif error.fault == "timeout":
            outcome.timeouts += 1
            self.timeouts += 1

    def stop_if_hopeless(self, error: ProviderError) -> None:
        kind, what = _STOPS_THE_RUN.get(error.fault, ("rate-limit", ""))
        if not what and (error.retry_after or 0) > LONGEST_PAUSE_SECONDS:
            what = f"was told to wait {duration(error.retry_after or 0)}"
        if what and not self.provider.replay:
            detail = f"{self.side.name} {what}: {one_line(str(error), 600)}"
            self._dispatcher.halt(StopReason(kind, detail))
            self._dispatcher.check_not_halted()

    def to_reserve(self, request: Request, pricer: Pricer | None = None) -> float | None:
        """None when there is no cap."""
        if self._dispatcher.ledger.cap_usd is None:
            return None
        if (usd := self.worst_case(request, pricer)) is None:
            raise UserError(f"--max-spend cannot be held: {self.why_unbounded()}")
        return usd

    def why_unbounded(self) -> str:
        fix: dict[str, object]
        if self.provider.runs_own_tools:
            lack, fix = "cost that is known before a call", {"max_cost_per_call": 0.05}
        elif not self.pricer.known:
            lack, fix = "known price", {"price": {"input": 2.0, "output": 10.0}}
        elif self.side.commit:  # Its parameters are the commit's, which cannot be edited.
            lack, fix = "output limit", {"max_cost_per_call": 0.05}
        else:
            lack, fix = "output limit", {"params": {"max_tokens": 1024}}
        lines = settings_lines(self.side, fix)
        return f"{self.side.name} has no {lack}. With your own figures, {lines}"

    async def _attempt(self, request: Request) -> tuple[Reply | ProviderError, float | None]:
        """Wait until the call may go, then send it. Returns what came back, and its cost."""
        dispatcher, ledger = self._dispatcher, self._dispatcher.ledger
        dispatcher.check_not_halted()
        if self.provider.replay:
            replayed = await self._send(request)
            return replayed, self.cost_of(replayed) if isinstance(replayed, Reply) else None
        bound = self.to_reserve(request)
        runaway = None if bound is None else self._runaways.feared_cost(request)
        while True:
            if wait := max(self.throttle.pause_left, self.spacing.wait_left):
                await dispatcher.sleep(wait)
                continue
            async with self.throttle, dispatcher.slots:
                dispatcher.check_not_halted()
                if not self.throttle.is_open or self.spacing.wait_left:
                    continue
                self.spacing.sent()
                try:
                    reservation = await ledger.reserve(self.number, bound, runaway)
                except RunStopped as stop:
                    dispatcher.halt(stop.reason)
                    raise
                if dispatcher.halted or not self.throttle.is_open:
                    ledger.settle(reservation, 0.0)
                    continue
                cost = None
                try:
                    result = await self._send(self._runaways.held_to(reservation.usd, request))
                    cost = self._cost_of_attempt(request, reservation, result)
                    return result, cost
                finally:
                    ledger.settle(reservation, cost)
                    same_server = (c for c in dispatcher.callers if c.throttle is self.throttle)
                    ledger.expect_the_same_of((c.number for c in same_server), self.number)

    def _cost_of_attempt(
        self, request: Request, reservation: Reservation, result: Reply | ProviderError
    ) -> float | None:
        if isinstance(result, Reply):
            self._runaways.saw_reply(request, result)
            return self.cost_of(result)
        if isinstance(result, StreamCut):
            self._dispatcher.ledger.reserve_more_after(reservation)
            return self._runaways.saw_cut(request, result)
        return self.pricer.cost(result.usage) if result.billed or result.usage else 0.0

    async def _send(self, request: Request) -> Reply | ProviderError:
        dispatcher, sent_at = self._dispatcher, time.monotonic()
        sleeps = dispatcher.sleep_watch.sleeps()
        dispatcher.in_flight += 1
        try:
            async with dispatcher.sleep_watch.timeout(self.timeout):
                reply = await self.provider.call(request)
        except TimeoutError:
            return ProviderError(
                "timeout", f"no complete reply within {self.timeout:g} s", billed=True
            )
        except ProviderError as error:
            if error.retry_after and error.fault in RETRIED and not self.provider.replay:
                self.throttle.pause(error.retry_after)
            # Without retries the run is a load test, and must keep up its load.
            if error.fault == "rate_limit" and dispatcher.retries:
                self.throttle.rate_limited(sent_at)
            return outcome_of(error)
        finally:
            dispatcher.in_flight -= 1
        self.throttle.succeeded()
        self._successes += 1
        if dispatcher.sleep_watch.sleeps() != sleeps and not self.provider.replay:
            self.untimed += 1
            return _untimed(reply)
        return reply

"""One sample, from its first request to its answer, through tool results and the user's turns."""

import asyncio
import inspect
import uuid
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import islice, takewhile, zip_longest
from typing import Any

from tui_regress.calls.cache import read_reply, read_step
from tui_regress.calls.caller import Caller, CallResult
from tui_regress.checks.recordings import matches
from tui_regress.checks.threads import on_own_thread
from tui_regress.checks.user_code import load_function
from tui_regress.keys import redact
from tui_regress.providers.base import Provider, ProviderError, Reply, Request, Turn
from tui_regress.providers.transcripts import turn_steps
from tui_regress.providers.translation.media import with_attachments
from tui_regress.providers.translation.reading import read_case_messages
from tui_regress.records import UNFINISHED, Answer, Case, Step, Stop, tool_calls
from tui_regress.suite.schema import SuiteSpec
from tui_regress.suite.sides import Side, render_prompt
from tui_regress.suite.suite import Suite
from tui_regress.suite.turns import later_turns
from tui_regress.text.template import as_text

_FAULT_NAMES = {"timeout": "timeout", "transient": "broken reply", "rate_limit": "rate limit"}


def request_for(spec: SuiteSpec, side: Side, case: Case, sample: int = 0) -> Request:
    system, turns = render_prompt(side.settings.prompt, case)
    messages = with_attachments(read_case_messages(turns), case.attachments)
    params = side.settings.params
    toolset = side.toolset_in(spec)
    return Request(case, sample, system, messages, params, toolset.tools, toolset.response_schema)


def replays_tools(provider: Provider, request: Request) -> bool:
    """With nothing to answer tool calls from, the calls themselves are the answer."""
    if provider.runs_own_tools or provider.replay:
        return False
    return request.case.fields.get("tool_results") is not None or any(
        tool.sandbox or tool.default is not None for tool in request.tools
    )


def _error_kind(error: ProviderError) -> str:
    if error.label:
        return error.label
    if error.status and error.status >= 400:
        return f"HTTP {error.status}"
    if error.fault == "transient" and not error.billed:
        return "no connection"
    return _FAULT_NAMES.get(error.fault, error.fault.replace("_", " "))


def _total(figures: list[Any]) -> Any:
    return None if not figures or None in figures else sum(figures)


class Conversation:
    """Feed it each call's result with `advance`, until that returns the answer."""

    def __init__(self, caller: Caller, request: Request, suite: Suite):
        self.caller = caller
        self.request = replace(request, conversation_id=str(uuid.uuid4()))
        """The next request to send."""
        self._suite = suite
        self._call_results: list[CallResult] = []
        self._later_turns = later_turns(caller.side.settings.prompt, request.case)

    async def finish(self) -> Answer:
        answer = None
        while answer is None:
            answer = await self.advance(await self.caller.call(self.request))
        return answer

    async def advance(self, call_result: CallResult) -> Answer | None:
        """None when there is more to send, which `request` now holds."""
        self._call_results.append(call_result)
        reply = call_result.reply
        if reply is None or reply.stop in UNFINISHED:
            return self._answer()
        if not self._awaits_results(reply):
            if self._on_last_turn:
                return self._answer()
            self._go_on(Turn(reply, [], self._later_turns[self.request.turn_number - 1]))
            return None
        if self._calls_this_turn() >= self.caller.side.toolset_in(self._suite.spec).max_steps:
            return self._answer("step_limit")
        results: list[Step] = []
        for call in tool_calls(reply.steps):
            text = await self._result_of(call, results)
            if text is None:
                return self._answer("diverged")
            results.append(Step("tool_result", text, call.name, call.call_id))
        self._go_on(Turn(reply, results))
        return None

    def _go_on(self, turn: Turn) -> None:
        self.request = replace(self.request, turns=[*self.request.turns, turn])

    @property
    def _on_last_turn(self) -> bool:
        return self.request.turn_number > len(self._later_turns)

    def _calls_this_turn(self) -> int:
        looping = takewhile(lambda turn: turn.user_said is None, reversed(self.request.turns))
        return 1 + len(list(looping))

    def saved(self) -> list[dict[str, Any]]:
        """The turns so far, as JSON for `restore`."""
        return [
            {
                "outcome": asdict(call_result),
                "results": [asdict(step) for step in turn.results],
                "user_said": turn.user_said,
                "conversation_id": self.request.conversation_id,
            }
            for call_result, turn in zip(self._call_results, self.request.turns, strict=True)
        ]

    def restore(self, saved: list[dict[str, Any]]) -> None:
        for turn in saved:
            row = turn["outcome"]
            reply = read_reply(row["reply"])
            meters = [read_step(step) for step in row["meters"]]
            self._call_results.append(CallResult(**row | {"reply": reply, "meters": meters}))
            results = [read_step(step) for step in turn["results"]]
            self._go_on(Turn(reply, results, turn.get("user_said")))
            self.request.conversation_id = turn.get("conversation_id", "")

    def _awaits_results(self, reply: Reply) -> bool:
        """No API takes the user's next message while a call is without its result."""
        provider = self.caller.provider
        if provider.runs_own_tools or not any(step.kind == "tool_call" for step in reply.steps):
            return False
        if not self._on_last_turn:
            return True
        return reply.stop != "refusal" and replays_tools(provider, self.request)

    async def _result_of(self, call: Step, this_turn: list[Step]) -> str | None:
        tool = next((tool for tool in self.request.tools if tool.name == call.name), None)
        recordings = self.request.case.fields.get("tool_results") or []
        matching = [recorded for recorded in recordings if matches(recorded, call, tool)]
        if matching:
            # A repeated call, such as a poll, gets its recordings in order and then the last again.
            repeats = sum(matches(matching[0], c, tool) for c in self._calls_before(len(this_turn)))
            return as_text(matching[min(repeats, len(matching) - 1)].get("result"))
        if tool and tool.sandbox and isinstance(call.arguments, dict):
            return await self._in_sandbox(tool.sandbox, call.arguments)
        return as_text(tool.default) if tool and tool.default is not None else None

    def _calls_before(self, index_in_turn: int) -> list[Step]:
        calls = [
            tool_calls(call_result.reply.steps)
            for call_result in self._call_results
            if call_result.reply
        ]
        return [call for turn in calls[:-1] for call in turn] + calls[-1][:index_in_turn]

    async def _in_sandbox(self, target: str, arguments: dict[str, Any]) -> str:
        """A fault goes back to the model as the result, as it would in production."""
        function = load_function(target, self._suite.folder)
        try:
            async with asyncio.timeout(self.caller.timeout):
                result = await asyncio.wrap_future(
                    on_own_thread(lambda: function(**deepcopy(arguments)))
                )
                return as_text(await result if inspect.isawaitable(result) else result)
        except Exception as error:
            return redact(f"Error: {type(error).__name__}: {error}")

    def _steps(self, *, ended: bool) -> list[Step]:
        """A `user` step holds the case's own words, since a side's template would give it away."""
        asked = (Step("user", as_text(turn.input)) for turn in self.request.case.turns)
        steps = list(islice(asked, 1))
        for call_result, turn in zip_longest(self._call_results, self.request.turns):
            steps += call_result.meters
            ends_a_turn = turn.user_said is not None if turn else ended
            if (reply := call_result.reply) and self.request.case.turns and ends_a_turn:
                steps += [*turn_steps(reply), *islice(asked, 1 if turn else 0)]
            elif reply:
                steps += [*reply.steps, *(turn.results if turn else [])]
        return steps

    def _answer(self, stop: Stop | None = None) -> Answer:
        call_results = self._call_results
        answer = Answer(
            cost_usd=_total([call_result.cost_usd for call_result in call_results]),
            cached=any(call_result.cached for call_result in call_results),
            retries=sum(call_result.retries for call_result in call_results),
            rate_limits=sum(call_result.rate_limits for call_result in call_results),
            timeouts=sum(call_result.timeouts for call_result in call_results),
        )
        answer.steps = self._steps(ended=stop is None)
        replies = [call_result.reply for call_result in call_results if call_result.reply]
        usages = [reply.usage for reply in replies if reply.usage]
        if usages and len(usages) == len(replies):
            answer.input_tokens = sum(usage.input for usage in usages)
            answer.output_tokens = sum(usage.output for usage in usages)
            answer.thinking_tokens = sum(usage.thinking for usage in usages)
        if error := call_results[-1].error:
            answer.error, answer.error_kind = str(error), _error_kind(error)
            return answer
        last = replies[-1]
        answer.output, answer.retrieved, answer.model = last.text, last.retrieved, last.model
        answer.stop, answer.raw_stop = stop or last.stop, last.raw_stop
        answer.latency_ms = _total([reply.latency_ms for reply in replies])
        answer.ttft_ms = replies[0].ttft_ms
        shown = next((n for n, reply in enumerate(replies) if reply.visible_ms is not None), None)
        if shown is not None:
            before = [reply.latency_ms for reply in replies[:shown]]
            answer.visible_ms = _total([*before, replies[shown].visible_ms])
        return answer

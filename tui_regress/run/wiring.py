"""The callers, the judge and the checks of one run. Building them finds every missing key."""

import json

from tui_regress.calls.caller import Caller, Dispatcher
from tui_regress.calls.ledger import Ledger
from tui_regress.calls.options import RunOptions
from tui_regress.checks.base import Check
from tui_regress.checks.python_check import Python
from tui_regress.checks.registry import parse_check
from tui_regress.checks.user_code import load_function
from tui_regress.errors import Faults, UserError
from tui_regress.judge.grading.judging import Judging
from tui_regress.store.plan import BASELINE
from tui_regress.suite.sides import Side
from tui_regress.suite.suite import Suite


def every_check(suite: Suite) -> list[Check]:
    own = {json.dumps(raw, default=str): raw for case in suite.cases for raw in case.own_checks}
    return [*suite.checks, *map(parse_check, own.values())]


class Wiring:
    def __init__(
        self, suite: Suite, sides: list[Side], options: RunOptions, *, answering: bool = True
    ):
        """Without `answering`, only the judge is set up, so the sides need no keys."""
        self.suite, self.sides, self.options = suite, sides, options
        self.dispatcher = Dispatcher.for_options(options, Ledger(options.max_spend))
        self.callers: dict[int, Caller] = {}
        """By side number. A baseline that was copied whole from another run has none."""
        self.checks = every_check(suite)
        self.judging: Judging | None = None
        faults: dict[str, UserError] = {}
        for number, side in enumerate(sides if answering else []):
            if number != BASELINE or options.calls_baseline:
                cache = options.cache or (options.cache_baseline and number == BASELINE)
                try:
                    self.callers[number] = self.dispatcher.caller(side, number, cache=cache)
                except UserError as fault:
                    faults[str(fault)] = fault
        if faults:
            raise Faults(list(faults.values()))
        toolsets = [caller.side.toolset_in(suite.spec) for caller in self.callers.values()]
        self._sandboxes = [tool.sandbox for one in toolsets for tool in one.tools if tool.sandbox]
        if any(check.judged for check in self.checks):
            self.judging = Judging(suite, sides, self.dispatcher)
            self.judging.require_passages()

    @property
    def user_functions(self) -> list[str]:
        """Each `module:function` that the run will call: sides, judges, checks and tools."""
        sides = [caller.side for caller in self.dispatcher.callers]
        named = [side.model for side in sides if side.provider == "python"]
        named += [check.value for check in self.checks if isinstance(check, Python)]
        return list(dict.fromkeys(named + self._sandboxes))

    def load_user_code(self) -> None:
        """Importing a module runs it, so this waits until the user has started the run."""
        for caller in self.dispatcher.callers:
            if caller.side.provider == "python":
                load_function(caller.side.model, caller.side.folder)
        for check in self.checks:
            check.prepare(self.suite.folder)
        for sandbox in self._sandboxes:
            load_function(sandbox, self.suite.folder)

    @property
    def live_sides(self) -> list[int]:
        return [number for number, caller in self.callers.items() if not caller.provider.replay]

    @property
    def replay(self) -> bool:
        return not self.live_sides

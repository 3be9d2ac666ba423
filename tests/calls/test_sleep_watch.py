import asyncio
import signal
import time

import pytest

from tests.run.support import MODELS, process, stored_answers, until
from tests.support.model_server import Say
from tui_regress.calls import sleep_watch


@pytest.mark.slow
@pytest.mark.fresh_python
def test_replies_that_came_during_a_suspend_are_kept_without_a_latency(model_server, tmp_path):
    (tmp_path / "cases.csv").write_text("id,input,expected\na,a,a\nb,b,b\n")
    (tmp_path / "suite.toml").write_text('cases = "cases.csv"\nchecks = [{ type = "equals" }]')
    suspended = []

    def respond(call):
        if (call.model, call.prompt) == ("new", "b") and not suspended:
            running.send_signal(signal.SIGSTOP)
            suspended.append(call)
        return Say(call.prompt)

    model_server.respond = respond
    with process("run", tmp_path, *MODELS, "--timeout", 5, "--concurrency", 1) as running:
        until(lambda: suspended)
        time.sleep(5.2)  # Past the deadline.
        running.send_signal(signal.SIGCONT)
        out, _ = running.communicate()
    answer = stored_answers()[1, 1, 0]
    assert (answer.output, answer.timeouts, answer.latency_ms) == ("b", 0, None)
    assert len(model_server.calls) == 4 and "was suspended" in out


async def test_a_machines_suspend_shows_in_the_wall_clock_and_renews_a_deadline(monkeypatch):
    wall = [0.0]
    monkeypatch.setattr(sleep_watch, "_clocks", lambda: (0.0, wall[0]))
    watch, started = sleep_watch.SleepWatch(), time.monotonic()
    with watch.watching(), pytest.raises(TimeoutError):
        async with watch.timeout(0.02):
            wall[0] += 3600
            await asyncio.Event().wait()
    assert watch.sleeps() == 1 and time.monotonic() - started > 0.039

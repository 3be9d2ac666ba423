import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

from tests.support.warm_client import KILL
from tests.support.warm_python import REAL_PYTHON
from tui_regress.calls import retrying
from tui_regress.cli.main import main
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile

MODELS = ("openai:old", "openai:new")
NAMED = ("old", "new")
RUBRIC = '[[checks]]\ntype = "llm-rubric"\nvalue = "Is it polite?"\n'
JUDGE = """[judge]
model = "judge"
[models.judge]
id = "openai:judge"
price = { input = 0, output = 1 }
"""
PASSES = '{"reason": "fine", "pass": true}'


def priced(price="{ input = 2, output = 8 }", provider="openai", limit=100):
    """Suite settings that name the models `old` and `new`."""
    models = (f'[models.{name}]\nid = "{provider}:{name}"\nprice = {price}\n' for name in NAMED)
    return f"[params]\nmax_tokens = {limit}\n" + "".join(models)


def number(call):
    return int(call.prompt.rpartition("q")[2])


def latest(revision=None):
    return RunFile(find_run("latest"), revision)


def stored_answers():
    with latest() as run:
        return {(s.side, s.position, s.sample): s.answer for s in run.all_samples()}


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


class Process(subprocess.Popen):
    def send_signal(self, sent):
        warm = self.args[0] != REAL_PYTHON
        super().send_signal(KILL if warm and sent == signal.SIGKILL else sent)


@contextmanager
def process(*args, **options):
    """The command in a process of its own, which is killed if it outlives the block."""
    command = [sys.executable, "-m", "tui_regress", *map(str, args)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with Process(command, stdin=subprocess.DEVNULL, **pipes, **options) as started:
        try:
            yield started
        finally:
            started.kill()


def run_in_child(arguments, environment):
    """For a forked process, which can be killed and yet imports nothing anew."""
    os.environ.clear()
    os.environ.update(environment)
    retrying.FIRST_BACKOFF_SECONDS = 0.002
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        main(arguments)

"""What only a process of its own shows: its locale, its pipes and its memory."""

import os
import subprocess
import sys

import pytest

from tests.run.support import MODELS, number, process

pytestmark = pytest.mark.slow

PEAK_KB = """
import atexit, sys
from tui_regress.cli.main import main
peak = lambda: next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
main(sys.argv[1:])
"""


@pytest.mark.fresh_python
def test_a_locale_that_is_not_utf_8_changes_nothing(suite, model_server, tmp_path):
    text = "naïve 東京 🙂"
    path = suite([])
    path.with_name("cases.jsonl").write_bytes(
        f'{{"id": "{text}", "input": "{text}", "expected": "{text}"}}'.encode()
    )
    model_server.respond = lambda call: call.prompt + (" \ud83d" if call.model == "new" else "")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    export = tmp_path / "out.csv"
    for command in (("run", path, *MODELS), ("report", "latest", "--format", "csv", "-o", export)):
        with process(*command, env=env) as running:
            assert "Traceback" not in running.communicate(timeout=90)[1]
        assert running.returncode == 0
    assert [call.prompt for call in model_server.calls] == [text] * 2
    assert f"{text} \ufffd".encode() in export.read_bytes()


def test_a_reader_that_leaves_early_does_not_change_the_exit_code(suite, model_server):
    model_server.respond = lambda call: "no" if call.model == "new" else call.prompt
    with process("run", suite(12), *MODELS, "--json") as running:
        running.stdout.close()
        assert (running.stderr.read().count("Traceback"), running.wait(90)) == (0, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_memory_does_not_grow_with_the_answers(cli, suite, model_server, tmp_path):
    """The word that passes comes last, so grading must read all of each answer."""
    model_server.respond = lambda call: (
        "x" * (5_000_000 if (call.model, number(call)) == ("new", 1) else 250_000) + call.prompt
    )
    export = tmp_path / "answers.jsonl"

    def peaks_mb(cases):
        commands = [
            ("run", suite(cases, checks='[[checks]]\ntype = "contains"'), *MODELS),
            ("report", "latest", "--format", "jsonl", "-o", export),
            ("compare", export),
        ]
        for command in commands:
            done = subprocess.run(
                [sys.executable, "-c", PEAK_KB, *command], capture_output=True, check=True
            )
            yield int(done.stderr.split()[-1]) / 1000

    few, many = list(peaks_mb(10)), list(peaks_mb(210))
    added_mb = 200 * 2 * 0.25
    assert all(after - before < added_mb / 2 for before, after in zip(few, many, strict=True))
    assert cli("report", "latest", "--format", "json").json["candidate"]["passed"] == 210

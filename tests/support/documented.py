"""Run the commands of a docs page, as a reader who copies them would.

A fence marked `sh keyless` needs no key and no network, and is run. A fence marked
`toml file=evals/suite.toml` is written to that path. All of a page's blocks run in order in one
bash, so `cd` and `export` carry over. A command must exit 0, unless it ends in `# exit N`.
"""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

_FENCE = re.compile(r"^( *)(`{3,})([^\n`]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
_EXIT = re.compile(r" +# exit (\d+)\b.*$", re.MULTILINE)
_PRELUDE = """\
set -eo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
exited() { [ "$1" = "$2" ] || { echo "exit $1, but the page says $2" >&2; return 1; }; }
"""


@dataclass
class Block:
    language: str
    marks: list[str]
    text: str


def blocks(page):
    """Every fenced block of a page, given by its path from the repository's root."""
    found = []
    for fence in _FENCE.finditer((ROOT / page).read_text(encoding="utf-8")):
        language, *marks = fence[3].split() or [""]
        found.append(Block(language, marks, textwrap.dedent(fence[4])))
    return found


def _as_shell(block, wanted):
    if wanted.intersection(block.marks):
        return _EXIT.sub(r' && code=0 || code=$?; exited "$code" \1', block.text)
    for mark in block.marks:
        if mark.startswith("file="):
            path = Path(mark.removeprefix("file="))
            folder, file = shlex.quote(str(path.parent)), shlex.quote(str(path))
            return f"mkdir -p {folder}; printf %s {shlex.quote(block.text)} > {file}\n"
    return ""


def run_page(page, folder, *, marks=("keyless",), env=None):
    """Returns all that was printed. A test that brings a server can ask for further marks."""
    script = "".join(_as_shell(block, set(marks)) for block in blocks(page))
    assert script, f"{page} has no block to run"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", _PRELUDE + script],
        cwd=folder,
        env=os.environ | {"PATH": path} | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, f"{page}:\n{done.stdout[-4000:]}"
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout

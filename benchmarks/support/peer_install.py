"""Pinned versions of promptfoo and Inspect, each in a folder that is named after its version."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROMPTFOO = "0.126.0"
NODE = "24.16.0"
INSPECT = "0.3.298"
OPENAI_FOR_INSPECT = "3.76.1"


def _install_once(folder: Path, *commands: list) -> None:
    done = folder / ".installed"
    if not done.exists():
        print(f"Installing {folder}", file=sys.stderr)
        for command in commands:
            subprocess.run(command, stdout=sys.stderr, check=True)
        done.touch()


def _node(root: Path) -> Path:
    """The folder of `node` and `npm`."""
    if found := shutil.which("node"):
        version = subprocess.check_output([found, "--version"], text=True)
        if version.strip() == f"v{NODE}":
            return Path(found).parent
    folder = root / f"node-{NODE}"
    if not folder.exists() and not shutil.which("micromamba"):
        raise SystemExit(f"promptfoo needs Node.js {NODE} on PATH, or micromamba to install it")
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
    _install_once(folder, [*create, "--prefix", folder, f"nodejs={NODE}"])
    return folder / "bin"


def install_promptfoo(root: Path) -> list:
    """The command that starts it."""
    node, folder = _node(root), root / f"promptfoo-{PROMPTFOO}"
    npm = ["env", f"PATH={node}{os.pathsep}{os.environ['PATH']}", "npm", "install"]
    # Its dependencies' install scripts fetch browsers and runtimes that an eval does not use.
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    _install_once(folder, [*npm, *options, "--prefix", folder, f"promptfoo@{PROMPTFOO}"])
    return [node / "node", folder / "node_modules" / ".bin" / "promptfoo"]


def install_inspect(root: Path) -> list:
    """The command that starts it."""
    folder = root / f"inspect-{INSPECT}"
    packages = [f"inspect-ai=={INSPECT}", f"openai=={OPENAI_FOR_INSPECT}"]
    _install_once(
        folder,
        [sys.executable, "-m", "venv", folder],
        [folder / "bin" / "pip", "install", "--quiet", *packages],
    )
    return [folder / "bin" / "inspect"]

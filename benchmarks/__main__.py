"""`make bench` runs every benchmark, and `make bench ONLY="app runner"` some of them."""

import compileall
import os
import platform
import subprocess
import sys
from pathlib import Path

# `peers` installs other programs, so it is run only by itself: python -m benchmarks.peers --help
NAMES = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"peers"})


def main(wanted: list[str]) -> None:
    if unknown := set(wanted) - set(NAMES):
        raise SystemExit(f"no benchmark {', '.join(unknown)}; there are {', '.join(NAMES)}")
    # An installed package has bytecode, as the peers do. A checkout may not be allowed to write it.
    compileall.compile_dir(Path(__file__).parents[1] / "tui_regress", quiet=1)
    print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
    for name in wanted or NAMES:
        print(f"\n## {name} (load {os.getloadavg()[0]:.1f})\n", flush=True)
        # A process each, so that one's imports and memory never count against the next.
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


main(sys.argv[1:])

"""A `python` and a `tui-regress` that start at once, since their imports are done already.

Most of a command's processor time goes on imports, and the tests start hundreds. Each is still a
process of its own, with its caller's streams, folder, variables, limits and signals.
"""

import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

REAL_PYTHON = sys.executable
HERE = Path(__file__).resolve().parent
PYTHON = """\
#!/bin/sh
case "$*" in
  "-m tui_regress"* | "-P -m tui_regress"* | {scripts}/*) exec {real} -IS {client} {folder} "$@" ;;
  *) exec {real} "$@" ;;
esac
"""
COMMAND = '#!/bin/sh\nexec {folder}/python -P -m tui_regress "$@"\n'


def _serve_once_asked(listener, ending):
    if ending not in select.select([listener, ending], [], [])[0]:
        command = [REAL_PYTHON, "-P", HERE / "warm_server.py", str(listener.fileno())]
        with subprocess.Popen(
            command, stdin=ending, stdout=subprocess.DEVNULL, pass_fds=[listener.fileno()], cwd="/"
        ):
            listener.close()  # So that clients fail, and do not wait, if the server does.


@contextmanager
def warm_python():
    """Gives the stand-in's path. Only Linux can safely fork a process that has loaded so much."""
    if not hasattr(os, "pidfd_open"):  # Some builds for Linux lack it too.
        yield REAL_PYTHON
        return
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        paths = {
            "real": REAL_PYTHON,
            "client": HERE / "warm_client.py",
            "scripts": HERE.parents[1] / "scripts",
            "folder": folder,
        }
        quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
        for name, script in (("python", PYTHON), ("tui-regress", COMMAND)):
            Path(folder, name).write_text(script.format(**quoted))
            Path(folder, name).chmod(0o755)
        listener.bind(f"{folder}/socket")
        listener.listen()
        alive, ending = socket.socketpair()
        serving = threading.Thread(target=_serve_once_asked, args=(listener, ending), daemon=True)
        serving.start()
        with alive:
            yield f"{folder}/python"
        serving.join()
        ending.close()

"""Imports the package once, then forks for each command that `warm_client.py` hands over."""

import gc
import json
import os
import pkgutil
import resource
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

PACKAGES = ("cli", "report", "run", "shadow")
MODULES = ("numpy", "openai", "tui_regress.providers.transport")


def preload():
    for package in (import_module(f"tui_regress.{name}") for name in PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for name in MODULES:
        import_module(name)
    gc.freeze()


def serve(listener):
    """Returns only in a child, with its job. Closing stdin ends the server and its children."""
    children, watched = {}, {}
    while True:
        ready = select.select([0, listener, *watched, *children], [], [])[0][0]
        if ready == 0:
            for pid, _ in children.values():
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            os._exit(0)
        elif ready in watched:  # The client was killed.
            os.kill(watched.pop(ready), signal.SIGKILL)
        elif ready in children:
            pid, client = children.pop(ready)
            watched.pop(client, None)
            os.close(ready)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with client, suppress(OSError):
                client.sendall(b"%d\n" % code)
        else:
            client = listener.accept()[0]
            streams = socket.recv_fds(client, 1, 3)[1]
            with client.makefile() as lines:
                job = lines.readline()
            if (pid := os.fork()) == 0:
                for other in (listener, client, *(other for _, other in children.values())):
                    other.close()
                for child in children:
                    os.close(child)
                return streams, json.loads(job)
            for stream in streams:
                os.close(stream)
            children[os.pidfd_open(pid)], watched[client] = (pid, client), pid
            with suppress(OSError):
                client.sendall(b"%d\n" % pid)


def become(streams, job):
    """Take over the client's streams and surroundings, and do as `python` would."""
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__ = (
        os.fdopen(0, closefd=False),
        os.fdopen(1, "w", closefd=False),
        os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False),
    )
    os.chdir(job["folder"])
    os.environ.clear()
    os.environ.update(job["environment"])
    for limit, values in job["limits"]:
        resource.setrlimit(limit, values)
    sys.executable, arguments = job["executable"], job["arguments"]
    safe_path = arguments[0] == "-P"
    first, *rest = arguments[safe_path:]
    if not safe_path:
        sys.path.insert(0, job["folder"] if first == "-m" else str(Path(first).parent))
    if first == "-m":
        sys.argv = rest
        if rest[0] != "tui_regress":
            sys.modules.pop(rest[0], None)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    preload()
    become(*serve(socket.socket(fileno=int(sys.argv[1]))))

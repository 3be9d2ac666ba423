"""Stands in for `python`: has `warm_server.py` run the project's code, and ends as that does."""

import json
import os
import resource
import signal
import socket
import sys
from contextlib import suppress

KILL = signal.SIGUSR1
"""Passed on as SIGKILL, so that the command has gone by the time that its client has."""
PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, KILL)


def hand_over(folder, arguments):
    limits = (resource.RLIMIT_FSIZE, resource.RLIMIT_NOFILE)
    job = {
        "executable": f"{folder}/python",
        "arguments": arguments,
        "folder": os.getcwd(),  # noqa: PTH109
        "environment": dict(os.environ),
        "limits": [(limit, resource.getrlimit(limit)) for limit in limits],
    }

    def pass_on(number, _):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL if number == KILL else number)

    signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
    with socket.socket(socket.AF_UNIX) as server, server.makefile() as lines:
        server.connect(f"{folder}/socket")
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps(job).encode() + b"\n")
        pid = int(lines.readline())
        os.closerange(0, 3)
        for number in PASSED_ON:
            signal.signal(number, pass_on)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, PASSED_ON)
        code = int(lines.readline() or -signal.SIGKILL)
    if code < 0:
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)


if __name__ == "__main__":
    hand_over(sys.argv[1], sys.argv[2:])

"""Shadow in a process that outlives its starter."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tui_regress.errors import FAULTS, UserError, describe
from tui_regress.run.detaching import start_apart
from tui_regress.shadow.live_proxies import LiveProxy
from tui_regress.shadow.running import ShadowRequest, Started


def start_detached(request: ShadowRequest) -> Started:
    """Returns once copying has begun."""
    process = start_apart(__name__, stdin=subprocess.PIPE)
    assert process.stdin and process.stdout
    with process.stdin:
        pickle.dump(request, process.stdin)
    with process.stdout:
        said = json.loads(process.stdout.readline() or "null")
    if not isinstance(said, list):
        raise UserError(said or "the shadow process did not start")
    return Started(*said)


def _main() -> None:
    request: ShadowRequest = pickle.load(sys.stdin.buffer)
    starter = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a user's check prints must stay out of the reply.

    def reply(message: Started | str | None) -> None:
        """Only the first is heard."""
        with suppress(OSError, ValueError), starter:
            print(json.dumps(message), file=starter)

    @contextmanager
    def while_copying(started: Started) -> Iterator[Callable[[], bool]]:
        if started.url is None:
            reply(started)
            yield lambda: False
            return
        proxy = LiveProxy(started.run, started.url)
        with proxy.announced():
            reply(started)
            yield proxy.is_asked_to_end

    try:
        ending, _ = request.run(lambda _: None, while_copying)
        reply(ending.halt_reason)
    except FAULTS as fault:
        reply(describe(fault))


if __name__ == "__main__":
    _main()

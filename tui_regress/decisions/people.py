"""Who is at the keyboard, to offer as the name on a decision or an explanation."""

import getpass
import subprocess
from contextlib import suppress


def current_user() -> str:
    """Git's `user.name`, or else the login name; empty when there is neither."""
    with suppress(OSError, subprocess.SubprocessError):
        git = subprocess.run(["git", "config", "user.name"], capture_output=True, timeout=5)
        if name := git.stdout.decode(errors="replace").strip():
            return name
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return ""

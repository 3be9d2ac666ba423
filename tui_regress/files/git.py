"""What a file that several people append to needs from git: how it merges, and who is writing."""

import getpass
import subprocess
from contextlib import suppress
from pathlib import Path

from tui_regress import home


def let_git_merge(path: Path) -> None:
    """Two branches that both append conflict, unless git is told to keep both sides' lines."""
    in_git = any((folder / ".git").exists() for folder in path.absolute().parents)
    if not in_git or path.is_relative_to(home.data_dir()):
        return
    name = path.name.replace(" ", "[[:space:]]").encode()
    with path.with_name(".gitattributes").open("ab+") as attributes:
        attributes.seek(0)
        rules = attributes.read()
        # A team's own choice of how to merge the file stands.
        ruled = {rule.split()[0] for rule in rules.splitlines() if b"merge" in rule}
        if name not in ruled:
            # Two branches may add different lines here too.
            new = [one for one in (b".gitattributes", name) if one not in ruled]
            line_end = b"\n" if rules and not rules.endswith(b"\n") else b""
            attributes.write(line_end + b"".join(one + b" merge=union\n" for one in new))


def sides_of_last_merge(path: Path) -> tuple[str, str] | None:
    """The file on each side of the merge under way, or else of the last one that changed it."""

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=path.parent, capture_output=True)
        return done.stdout.decode(errors="replace") if done.returncode == 0 else ""

    try:
        if git("rev-parse", "--verify", "MERGE_HEAD"):
            commits = ["HEAD", "MERGE_HEAD"]
        else:
            commits = git("log", "-1", "--merges", "--format=%P", "--", path.name).split()
    except OSError:
        return None
    sides = [git("show", f"{commit}:./{path.name}") for commit in commits]
    return (sides[0], sides[1]) if len(sides) == 2 else None


def current_user() -> str:
    """Git's `user.name`, or else the login name; empty when there is neither."""
    with suppress(OSError, subprocess.SubprocessError):
        git = subprocess.run(["git", "config", "user.name"], capture_output=True, timeout=5)
        if name := git.stdout.decode(errors="replace").strip():
            return name
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return ""

"""The core's messages as the app says them: with its keys and fields, and with short paths."""

import re
from pathlib import Path

from tui_regress.errors import describe
from tui_regress.tui.paths import short_path

IN_THE_APP = {
    # Runs.
    "--max-spend cannot be held": "the spend cap cannot be held",
    "so --max-spend cannot hold": "so the spend cap cannot hold",
    "--max-spend should": "the spend cap should",
    "--concurrency should": "the calls at once should",
    "--samples should": "the samples should",
    "--limit should": "the cases should",
    "Lower --concurrency or": "Make fewer calls at once, or",
    "add --samples": "set the samples to",
    "--intersect runs only the others": "type a model to call as the baseline",
    "--noise-floor asks": "the noise floor asks",
    "`tui-regress stop` ends it": "S on its screen ends it",
    "; `tui-regress runs` lists them": "",
    "give a --max-spend above": "give a cap above",
    "--samples is the number": "type the number",
    "--from LOG, for a trial": "a trial on a log",
    "--samples K": "more samples",
    "--from CASES": "a file of cases",
    # Suites.
    "; use `tui-regress cases sample`": "; give a number of cases to draw",
    "`tui-regress init` writes": "i on the home screen writes",
    "run `tui-regress cases freeze`": "freeze the suite again",
    "; --map brings one in": "",
    "; see --map class=": "",
    "is --map class=COLUMN right?": "is the class's column right?",
    # Trials.
    "start the trial with --check-log, or call both models with --baseline": (
        "press ctrl+l when you set up the trial, or name a baseline to call there"
    ),
    "as `system` under [prompt] in a file that --suite names": "as the trial's system prompt",
    "--field: ": "",
    # The judge.
    "`tui-regress label` collects them": "l collects them",
    "; calibrate the suite instead of the run": "; e measures the judge as it is now",
    "climb the ladder with: --ladder --judge MODEL": "climb the ladder with, by pressing e",
    # Shadow and rollout.
    "--share takes": "the traffic to copy is",
    "add --allow-cross-provider": "set Other hosts to allow",
    "; use --from LOG": "; give a log to follow",
    "shorten --stage-days": "shorten the stages",
    "a lower --rollback-days": "fewer spare days",
    "another --flag": "another flag file",
    "give --baseline-name and --candidate-name": "give the old and the new name",
    "`tui-regress decide` records one": "d records one",
    "no rollout plan was found; name the flag file with --flag": "no rollout is planned",
}
_WITH_AN_ARGUMENT = {
    r"no known price\. With your own figures, .*(\n    .*)+": (
        "no known price; ctrl+n on the run's form sets one."
    ),
    r"no output limit\. With your own figures, .*(\n    .*)+": (
        "no output limit; add one such as max_tokens = 1024 to its parameters."
    ),
    r"`tui-regress resume \S+`": "press r",
    r"`tui-regress prompt apply \S+`": "W",
    r"`tui-regress init --from \S+` makes": "i on the home screen makes",
    r"there is no plan yet: tui-regress rollout plan \S+": "there is no plan yet",
}
_ABSOLUTE_PATH = re.compile(r"(?<![\w/.~}…])(?:/[^\s/:,;'\"`()]+){3,}")


def _shortened(found: re.Match[str]) -> str:
    """A JSON pointer looks like a file's path, but leads to no folder."""
    path = Path(found[0])
    try:
        return short_path(path) if path.parents[-3].is_dir() else found[0]
    except OSError:
        return found[0]


def in_the_app(message: str) -> str:
    """Only for our own messages: what users and models wrote is shown as it is."""
    for shell, app in IN_THE_APP.items():
        message = message.replace(shell, app)
    for pattern, app in _WITH_AN_ARGUMENT.items():
        message = re.sub(pattern, app, message)
    return _ABSOLUTE_PATH.sub(_shortened, message)


def problem(fault: Exception) -> str:
    return in_the_app(describe(fault))

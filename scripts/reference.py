"""Write docs/reference.md from the app's key bindings and the commands' own help."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import typer

from tui_regress.cli.app import app
from tui_regress.present.glossary import GLOSSARY
from tui_regress.tui import keymap
from tui_regress.tui.widgets.key_bar import key_names

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
SCREENS = {
    "Home": "screens.home:HomeScreen",
    "New suite": "screens.new_suite:NewSuiteScreen",
    "A suite's cases": "screens.suite_cases:SuiteCasesScreen",
    "New trial": "screens.new_trial:NewTrialScreen",
    "Review": "screens.review:ReviewScreen",
    "New run": "screens.new_run:NewRunScreen",
    "Live": "screens.live:LiveScreen",
    "Results, in every tab": "screens.results:ResultsScreen",
    "Results: 1 Verdict": "views.verdict:VerdictView",
    "Results: 2 Causes": "views.causes:CausesView",
    "Results: 3 Classes": "views.classes:ClassesView",
    "Results: 4 Behaviour": "views.behaviour:BehaviourView",
    "Results: 8 Scores": "views.scores:ScoresView",
    "Case": "screens.case:CaseScreen",
    "Explain": "screens.explain:ExplainDialog",
    "Label": "screens.label:LabelScreen",
    "Calibration": "screens.calibration:CalibrationScreen",
    "Decide": "screens.decision:DecisionScreen",
    "Decision log": "screens.log:LogScreen",
}
EVERYWHERE = [
    keymap.HELP, keymap.PALETTE, keymap.BACK, keymap.QUIT, keymap.OPEN, keymap.NEXT_PANE,
    *keymap.MOVES,
]  # fmt: skip
OPENING = """\
# Keys and commands

`make docs` writes this page from the code. In the app, `?` lists the keys that
work at that moment. While a text field has the focus, it takes the letter keys.
The keys of `suite.toml` are in [Settings](settings.md).
"""


def table(headers: list[str], rows: list[list[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def key_table(bindings) -> str:
    by_action: dict[str, list[str]] = {}
    for binding in bindings:
        by_action.setdefault(binding.tooltip, []).extend(key_names(binding.key))
    rows = [[" ".join(f"`{name}`" for name in keys), action] for action, keys in by_action.items()]
    return table(["Key", "Action"], rows)


def keys() -> Iterator[str]:
    yield from ("## Keys\n", "### Everywhere\n", key_table(EVERYWHERE))
    shared = {binding.tooltip for binding in EVERYWHERE}
    for title, target in SCREENS.items():
        module, name = target.split(":")
        bindings = getattr(import_module(f"tui_regress.tui.{module}"), name).BINDINGS
        yield from (f"### {title}\n", key_table(b for b in bindings if b.tooltip not in shared))


def usage(argument) -> str:
    """Typer's own spelling of this changes between its releases."""
    name = (argument.metavar or argument.name.upper()) + "..." * (argument.nargs < 0)
    return name if argument.required else f"[{name}]"


def option_row(flag: str, meaning: str) -> list[str]:
    """Older releases of Typer put an option's choices in square brackets."""
    return [re.sub(r"\[(.*)]", r"<\1>", f"`{flag}`"), meaning]


def commands(group, words: list[str]) -> Iterator[str]:
    context = typer.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, [*words, name])
            continue
        shown = [p for p in command.params if not getattr(p, "hidden", False)]
        arguments = [usage(p) for p in shown if p.param_type_name == "argument"]
        yield f"### `{' '.join([*words, name, *arguments])}`\n"
        yield inspect.cleandoc(command.help).partition("\b")[0].strip() + "\n"
        options = [p.get_help_record(context) for p in shown if p.param_type_name == "option"]
        if options:
            yield table(["Option", "Meaning"], [option_row(*option) for option in options])


def page() -> str:
    terms = table(["Term", "Meaning"], [list(entry) for entry in GLOSSARY.items()])
    group = typer.main.get_command(app)
    completion = "`tui-regress --install-completion` sets up completion for your shell.\n"
    parts = [
        OPENING,
        *keys(),
        "## Commands\n",
        completion,
        *commands(group, []),
        "## Terms\n",
        terms,
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

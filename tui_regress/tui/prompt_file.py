"""A prompt as plain text for an editor. TOML would make the user escape it."""

import re

from tui_regress.errors import UserError
from tui_regress.suite.schema import Prompt

SYSTEM, USER = "===== system =====", "===== user ====="
_PARTS = re.compile(rf"^{SYSTEM}\n(.*?)\n?^{USER}\n(.*?)\n?\Z", re.MULTILINE | re.DOTALL)


def prompt_as_text(prompt: Prompt, remarks: list[str]) -> str:
    opening = [
        "Edit the candidate's prompt, then save and quit. Lines up here are ignored.",
        "{{name}} is filled from each case's field of that name.",
        *remarks,
    ]
    comments = "".join(f"# {line}\n" for line in opening)
    return f"{comments}{SYSTEM}\n{prompt.system or ''}\n{USER}\n{prompt.user or '{{input}}'}\n"


def read_prompt(text: str) -> Prompt:
    found = _PARTS.search(text)
    if found is None:
        raise UserError(
            f"keep the lines {SYSTEM} and {USER}, in that order; p opens your edit again"
        )
    return Prompt(system=found[1], user=found[2])

"""Signs in a run's cases that they show less than their number suggests."""

import json

from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.text.template import as_text, variable_names

FEWEST_FOR_CIRCULAR = 20
_ASKED = ("input", "messages", "turns", "attachments")


def _asked_fields(run: RunFile) -> set[str]:
    prompts = [side.settings.prompt for side in run.plan.sides]
    texts = [text or "" for prompt in prompts for text in (prompt.system, prompt.user)]
    names = {name for text in texts for name in variable_names(text)}
    names |= {name.partition(".")[0] for name in names}
    return {*_ASKED, *names, *(name.casefold().replace(" ", "_") for name in names)}


def repeated_cases(run: RunFile) -> list[int]:
    """The positions of cases that ask and expect what an earlier one does.

    An import that holds no questions has none. Nor has traffic, where repeats are real.
    """
    if run.plan.kind in ("shadow", "trial"):
        return []
    asked = [f'$."{name}"' for name in _asked_fields(run)]
    rest = "json_extract(body, '$.expected', '$.checks', '$.retrieved', '$.tool_results')"
    if run.plan.kind != "run" or any(side.is_own_app for side in run.plan.sides):
        rest = "json_remove(body, '$.id', '$.class')"  # Any field may have reached the model.
    rows = run.db.execute(
        f"""SELECT position, json_extract(body, {", ".join("?" * len(asked))}), {rest}
            FROM current_cases ORDER BY position""",
        asked,
    )
    nothing = f"[{','.join(['null'] * len(asked))}]"
    first: dict[int, int] = {}
    return [
        position
        for position, question, others in rows
        if question != nothing and first.setdefault(hash((question, others)), position) != position
    ]


def _same(output: str, expected: object) -> bool:
    if output.strip() == as_text(expected).strip():
        return True
    try:
        return bool(json.loads(output) == expected)
    except (ValueError, RecursionError):
        return False


def baseline_gave_every_expected_value(run: RunFile) -> bool:
    """Word for word, as when they were copied from its log. It stops at the first that differs."""
    rows = run.db.execute(
        """SELECT body, output FROM current_cases c
           CROSS JOIN current_answers a ON a.position = c.position
           CROSS JOIN texts t ON t.answer = a.id
           WHERE side = ? AND sample = 0 AND error IS NULL AND instr(body, '"expected":')""",
        (BASELINE,),
    )
    matched = 0
    for body, output in rows:
        if (expected := json.loads(body).get("expected")) is not None:
            if not _same(output, expected):
                return False
            matched += 1
    return matched >= FEWEST_FOR_CIRCULAR

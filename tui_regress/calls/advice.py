"""Show the suite lines that would put one side right."""

import json
import re
from collections.abc import Mapping

from tui_regress.suite.sides import Side


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


def settings_lines(side: Side, values: Mapping[str, object]) -> str:
    """The end of a sentence, then the lines that give this side alone these settings."""
    typed = side.name.rpartition("@")[0] if side.commit else side.name
    typed_as_id = typed in (side.settings.id, side.model)
    # A table named after the ID applies to the same command, with nothing to retype.
    name = typed if re.fullmatch(r"[A-Za-z0-9_-]+", typed) else _toml(typed)
    settings = {"id": side.settings.id, **values} if typed_as_id else values
    lines = [f"[models.{name}]", *(f"{key} = {_toml(value)}" for key, value in settings.items())]
    where = "add this to the suite" if typed_as_id else "set this in its table in the suite"
    if side.commit and "omit" in values:
        where += ", on the branch that the baseline comes from"
    return f"{where}:\n" + "\n".join(f"    {line}" for line in lines)

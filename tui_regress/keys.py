"""Keys come from the environment, and only their variables' names are ever kept or shown."""

import os
import re
from urllib.parse import quote

from tui_regress.errors import UserError

_REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|authorization|signature|bearer\w*)$")

_names_by_value: dict[str, str] = {}


def _remember(name: str, value: str) -> None:
    # Local servers take placeholders such as "none"; hiding those would garble ordinary text.
    if len(value) >= (16 if value.isalpha() else 8):
        _names_by_value[value] = _names_by_value[quote(value, safe="")] = name


def remember_environment() -> None:
    """Treat every variable named like a credential as one, whether or not this run uses it."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name):
            _remember(name, value.strip())


def read_key(name: str) -> str | None:
    """The variable's value, which `redact` hides from now on; None when unset or blank."""
    value = os.environ.get(name, "").strip()
    _remember(name, value)
    return value or None


def expand(text: str) -> str:
    """Fill each `${NAME}` in a URL or header from the environment, at the moment of use."""

    def value_of(match: re.Match[str]) -> str:
        value = read_key(match[1])
        if value is None:
            raise UserError(f"the environment variable {match[1]} is not set")
        return value

    return _REFERENCE.sub(value_of, text)


def redact(text: str) -> str:
    """Replace every known key with `${NAME}`, which `expand` turns back."""
    for value in sorted(_names_by_value, key=len, reverse=True):
        reference = f"${{{_names_by_value[value]}}}"
        if value.isdigit():  # Inside a longer number it is chance, and hiding it would break JSON.
            text = re.sub(rf"(?<!\d)(?<!\d\.){value}(?!\.?\d)", reference, text)
        else:
            text = text.replace(value, reference)
    return text

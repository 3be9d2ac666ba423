"""Look into data that other programs wrote, where any value may have any shape."""

import ast
import io
import json
import re
import tokenize
import warnings
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.json_values import parse_json

_PYTHON_START = re.compile(r"""\s*[\[{][\s\[{(]*['"]""")
_LONGEST_LITERAL = 2**20
"""Python's parser takes hundreds of bytes of memory per character."""


def _opens_a_structure(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def loose_json(value: Any) -> Any:
    """Text that holds a JSON list or object as that structure, and anything else as it is."""
    if _opens_a_structure(value):
        try:
            return parse_json(value)
        except UserError:
            return value
    return value


def _with_commas(text: str) -> str:
    """NumPy prints an array with none, and Python would join its texts into one."""
    pieces, after_item = [], False
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.string.strip():
            is_text = token.type == tokenize.STRING
            pieces += [","] if after_item and (is_text or token.string == "{") else []
            pieces.append(token.string)
            after_item = is_text or token.string == "}"
    return " ".join(pieces)


def structure(value: Any) -> Any:
    """Like `loose_json`, and also reads a list or object as pandas writes it into a cell."""
    if not _opens_a_structure(value):
        return value
    value = loose_json(value)
    if not isinstance(value, str) or len(value) > _LONGEST_LITERAL:
        return value
    if not _PYTHON_START.match(value):
        return value
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_json(json.dumps(ast.literal_eval(_with_commas(value.strip()))))
    except (
        ValueError, TypeError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError,
        UserError,
    ):  # fmt: skip
        return value


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def mapping_of(value: Any) -> dict[str, Any]:
    value = loose_json(value)
    return value if isinstance(value, dict) else {}

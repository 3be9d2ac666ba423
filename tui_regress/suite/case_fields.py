"""The fields of a case that have a fixed shape. Each reader returns None for an empty value."""

from collections.abc import Callable
from typing import Any

from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.cells import is_blank, read_date, read_flag, read_number, read_structure

ROLES = ("system", "developer", "user", "assistant", "tool")


def read_label(value: Any, name: str) -> str:
    """An id or class as text, so that 12, 12.0 and "12" are one."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip().encode("utf-8", "backslashreplace").decode()
    if isinstance(value, dict | list):
        raise UserError(f"{name} must be text or a number")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _objects(value: Any, name: str, needs: str) -> list[dict[str, Any]] | None:
    items = read_structure(value, name)
    if items is None:
        return None
    items = [items] if isinstance(items, dict) else items
    if not isinstance(items, list):
        raise UserError(f"{name} must be a list of objects, each with {needs!r}")
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict) or needs not in item:
            raise UserError(f"item {number} of {name} must be an object with {needs!r}")
    return items


def _messages(value: Any, name: str) -> list[dict[str, Any]] | None:
    messages = _objects(value, name, "role")
    for number, message in enumerate(messages or (), 1):
        role = str(message["role"]).strip().lower()
        if role not in ROLES:
            raise UserError(f"message {number} has the role {role!r}{did_you_mean(role, ROLES)}")
        if not isinstance(message.get("content"), str | list) and not message.get("tool_calls"):
            raise UserError(f"message {number} needs 'content': text, or a list of parts")
        message["role"] = role
    return messages or None


def _retrieved(value: Any, name: str) -> list[dict[str, Any]] | None:
    """A passage given as bare text, or with no id, is numbered from 1."""
    items = read_structure(value, name)
    if isinstance(items, list):
        items = [{"text": item} if isinstance(item, str) else item for item in items]
    passages = _objects(items, name, "text")
    if passages is None:
        return None
    return [{"id": str(number)} | passage for number, passage in enumerate(passages, 1)]


def _traffic_share(value: Any, name: str) -> float | None:
    share = read_number(value, name)
    if share is not None and not 0 <= share <= 1:
        raise UserError(f"{name} is {share:g}; it must lie between 0 and 1")
    return share


def _incident(value: Any, name: str) -> dict[str, Any] | None:
    if is_blank(value):
        return None
    if isinstance(value, str) and not value.lstrip().startswith("{"):
        return {"date": None, "link": value.strip()}
    incident = read_structure(value, name)
    if not isinstance(incident, dict):
        raise UserError(f"{name} must be a link, or an object with 'date' and 'link'")
    day = read_date(incident.get("date"), "the incident's date")
    return incident | {"date": day and day.isoformat(), "link": incident.get("link")}


FIELD_READERS: dict[str, Callable[[Any, str], Any]] = {
    "messages": _messages,
    "checks": lambda value, name: _objects(value, name, "type"),
    "retrieved": _retrieved,
    "tool_results": lambda value, name: _objects(value, name, "name"),
    "should_refuse": read_flag,
    "should_ask": read_flag,
    "hard": read_flag,
    "traffic_share": _traffic_share,
    "incident": _incident,
}

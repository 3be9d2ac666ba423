"""What a model's name alone tells: its family, and whether it can come to mean another model."""

import re

from tui_regress.suite.sides import Side

_FAMILIES = {
    "claude": r"claude",
    "gpt": r"(chat)?gpt|o\d\b|codex",
    "gemini": r"gemini|gemma",
    "deepseek": r"deepseek",
    "llama": r"(code|tiny)?llama",
    "mistral": r"(mi[sx]|minis|code?s|devs|magis|pix)tral",
    "qwen": r"qwen|qwq",
    "grok": r"grok",
    "phi": r"phi(?![a-z])",
    "command": r"command-",
    "nova": r"nova-",
    "kimi": r"kimi",
    "glm": r"glm",
    "smollm": r"smollm",
}
_DATED = re.compile(r"[-@](20\d{6}|20\d\d-\d\d-\d\d|[01]\d[0-3]\d)(?!\d)")
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?")
_GPT_VERSION = re.compile(r"(?:^|/)gpt-(\d+)(?:\.(\d))?")
# From these versions on, the makers publish no dated snapshots: the plain ID is the pin.
_FIRST_UNDATED = ((_CLAUDE_VERSION, (4, 6)), (_GPT_VERSION, (5, 6)))


def model_name(side: Side) -> str | None:
    """None for a recording or an app that does not say which model is behind it."""
    named_apart = side.is_own_app or side.provider == "recorded"
    return side.settings.model if named_apart else side.model


def model_family(side: Side) -> str | None:
    name = (model_name(side) or "").lower()
    found = (
        family for family, mark in _FAMILIES.items() if re.search(rf"(?<![a-z])({mark})", name)
    )
    return next(found, None)


def is_movable_alias(side: Side) -> bool:
    name = (model_name(side) or "").lower()
    if "latest" in name or name.endswith("/auto") or side.provider == "azure":
        return True  # An Azure deployment can be upgraded in place.
    if side.provider == "ollama":
        return ":" not in name
    if _DATED.search(name) or name.startswith("ft:"):
        return False
    for pattern, first_undated in _FIRST_UNDATED:
        if version := pattern.search(name):
            return (int(version[1]), int(version[2] or 0)) < first_undated
    return re.search(r"(^|/)o\d(-|$)", name) is not None

"""Make outside text safe to show: nothing in it may move the cursor or reorder a line."""

_PICTURES = {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\t\n"}
_SPELLED_OUT = {
    code: f"<{code:04X}>"
    for block in (
        range(0x80, 0xA0),  # C1 controls
        range(0x2028, 0x202F),  # line separators, bidirectional overrides
        range(0x2066, 0x206A),  # bidirectional isolates
        range(0xD800, 0xE000),  # lone surrogates, which no encoder takes
        range(0xFFFE, 0x10000),  # not allowed in XML
    )
    for code in block
}
_VISIBLE = _PICTURES | {0x7F: "␡"} | _SPELLED_OUT


def sanitise(text: str) -> str:
    """For display only: checks and exports that keep the original need the raw text."""
    return text.replace("\r\n", "\n").translate(_VISIBLE).expandtabs(4)


def one_line(text: str, limit: int = 200) -> str:
    """The start of the text on a single line, with an ellipsis where it was cut."""
    head = text[: limit * 4]
    line = " ".join(sanitise(head).split())
    return line if len(line) <= limit and len(head) == len(text) else line[: limit - 1] + "…"

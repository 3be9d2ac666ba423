"""Walk one large JSON object, holding a single member or list item at a time."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.decoding import open_text
from tui_regress.files.json_values import Scanner

KeyPath = tuple[str, ...]


def walk(path: Path, streamed: Collection[KeyPath]) -> Iterator[tuple[KeyPath, int, Any]]:
    """The first value in the file, in parts: each with the keys that lead to it and its line.

    A list at one of the `streamed` key paths comes an item at a time, and the objects on the way
    to it a member at a time. Everything else comes whole.
    """
    opened = {keys[:depth] for keys in streamed for depth in range(len(keys))}

    def expect(character: str) -> None:
        if not scanner.take(character):
            raise UserError(f"this is not valid JSON: expected {character}", path, scanner.line)

    def until(closing: str) -> Iterator[None]:
        while not scanner.take(closing):
            yield
            if scanner.peek() != closing:
                expect(",")

    def parts(keys: KeyPath) -> Iterator[tuple[KeyPath, int, Any]]:
        if keys in opened and scanner.take("{"):
            for _ in until("}"):
                _, key = scanner.value()
                expect(":")
                yield from parts((*keys, str(key)))
        elif (keys in streamed or not keys) and scanner.take("["):
            for _ in until("]"):
                yield keys, *scanner.value()
        else:
            yield keys, *scanner.value()

    with open_text(path) as text:
        scanner = Scanner(text, path)
        if scanner.peek():
            yield from parts(())

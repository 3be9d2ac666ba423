"""Presses seeded keys and resizes the terminal, and checks after each that no work is lost."""

import json
import random
from pathlib import Path

from textual.widgets import Input

from tui_regress import home
from tui_regress.judge.labels import read_labels
from tui_regress.store import notes
from tui_regress.store.runfile import RunFile
from tui_regress.tui.screens.dialogs import Confirm, Dialog
from tui_regress.tui.widgets.key_bar import actions_of

SIZES = [(40, 10), (60, 15), (80, 24), (131, 19), (160, 48)]
ANY_KEY = [*"abcdefghijklmnoprstuvwxyzABCEFGHLMNOPRSVW12345678[]?+", "tab", "shift+tab", "ctrl+p"]
# With no slash, dot or colon, what is typed names no other folder, no endpoint and no program.
TYPING = [*"ky 1[qé", "backspace", "down", "tab"]
QUITTING = ("q", "ctrl+c", "ctrl+q")
REVIEWS = {"1": "a", "a": "a", "2": "b", "b": "b", "3": "both", "right": "skip"}
LABELS = {"1": "pass", "2": "fail"}
DEEPEST = 20


def logged():
    """The files that may only grow."""
    paths = [*home.data_dir().glob("reviews.jsonl"), *Path().glob("**/decisions.toml")]
    return {path: path.read_text(encoding="utf-8") for path in paths}


def labelled():
    given = (label for path in Path().glob("**/labels.jsonl") for label in read_labels(path))
    return {label.item.key: label.value for label in given}


class Monkey:
    """It keeps to the screen that it starts on for most of its keys, and then goes anywhere."""

    def __init__(self, driver, seed, run):
        self.driver, self.app, self.run = driver, driver.app, run
        self.rng, self.start, self.trail = random.Random(seed), driver.app.screen, []

    def explained(self):
        with RunFile(self.run) as run:
            return {at: said.note for at, said in notes.explanations(run, 1).items()}

    def answers(self):
        with RunFile(self.run) as run:
            return {(one.side, one.position, one.sample) for one in run.all_samples()}

    def choose(self, screen, staying):
        if staying and screen is not self.start and self.rng.random() < 0.5:
            return "escape" if self.start in self.app.screen_stack else "enter"
        keys = [action.active.binding.key for action in actions_of(screen)]
        if isinstance(screen.focused, Input):
            keys = TYPING + [key for key in keys if key.startswith("ctrl+")]
        elif self.rng.random() < 0.15:
            keys = ANY_KEY
        leaving = ["escape", "enter"] if isinstance(self.start, Dialog) else ["escape"]
        unwanted = [*QUITTING, *(leaving if staying and screen is self.start else [])]
        if screen.query(Input):
            unwanted += ["slash", "colon"]
        return self.rng.choice([key for key in (*keys, *["enter"] * 3) if key not in unwanted])

    async def press(self, key):
        screen = self.app.screen
        name = type(screen).__name__
        self.trail.append(f"{name} {key}")
        to_review = name == "ReviewScreen" and key in REVIEWS and screen.blind.item
        to_label = name == "LabelScreen" and key in LABELS and screen.queue.item
        explaining = name == "ExplainDialog" and screen._review.run.path == self.run
        note = explaining and key == "enter" and screen.note.value.strip()
        logs, labels, explained = self.saved
        await self.driver.press(key)
        self.saved = now_logs, now_labels, now_explained = logged(), labelled(), self.explained()
        assert self.app.is_running and self.driver.app.return_code is None
        assert all(now_logs[path].startswith(text) for path, text in logs.items())
        assert explained.keys() <= now_explained.keys()
        if note:
            assert note in now_explained.values()
        if to_review:
            last = json.loads(now_logs[home.data_dir() / "reviews.jsonl"].splitlines()[-1])
            assert (last["id"], last["right"]) == (to_review.key, REVIEWS[key])
        if to_label:
            assert now_labels == labels | {to_label.key: LABELS[key]}
        elif not (name == "LabelScreen" and key in ("u", "left", "right")):
            assert now_labels == labels

    async def resize(self, size):
        self.trail.append(f"resize to {size}")
        await self.driver.resize(*size)
        assert self.driver.text.strip()

    async def go_home(self):
        """A screen that had frozen, or that had no way out, would hold it here."""
        for _ in range(DEEPEST):
            if len(self.app.screen_stack) == 1:
                return
            left = self.app.screen
            await self.press("escape")
            if isinstance(self.app.screen, Confirm) and left in self.app.screen_stack:
                await self.press("enter")
        raise AssertionError(f"Esc does not lead home from:\n{self.driver.text}")

    async def play(self, presses):
        self.saved, answers = (logged(), labelled(), self.explained()), self.answers()
        try:
            for done in range(presses):
                if done == 2 or self.rng.random() < 0.05:
                    await self.resize(self.rng.choice(SIZES[:2] if done == 2 else SIZES))
                await self.press(self.choose(self.app.screen, staying=done < presses * 0.7))
            await self.go_home()
        finally:
            print("The walk:", ", ".join(self.trail))
        assert answers <= self.answers()

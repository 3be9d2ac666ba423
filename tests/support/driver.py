"""Drive the app as its user would: press keys, and read what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key, key_to_character

from tui_regress.tui.app import RegressApp
from tui_regress.tui.screens.dialogs import Busy

PATIENCE_SECONDS = 60


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def text(self):
        """The terminal's characters, without their styles."""
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    @property
    def prose(self):
        """The same on one line, so that a sentence is found wherever it wraps."""
        return " ".join(self.text.replace("│", " ").split())

    async def until(self, condition):
        deadline, wait = time.monotonic() + PATIENCE_SECONDS, 0.02
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting at:\n{self.text}"
            await asyncio.sleep(wait)
            wait = min(wait * 1.5, 0.3)

    async def settle(self):
        await self.pilot.pause(0)
        while isinstance(self.app.screen, Busy):
            await self.until(lambda: not isinstance(self.app.screen, Busy))
            await self.pilot.pause(0)
        await self.pilot.pause(0)

    def send(self, key):
        """Pilot's own `press` waits for the processor to go idle, which is slow on a busy box."""
        if len(key) == 1:
            event = events.Key(_character_to_key(key), key)
        else:
            event = events.Key(key, key_to_character(key))
        event.set_sender(self.app)
        self.app.post_message(event)

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def type(self, text):
        """Characters, or a list of keys, in one burst, as a slow link delivers them."""
        for character in text:
            self.send(character)
        await self.settle()

    async def sees(self, *phrases):
        def all_shown():
            prose = self.prose
            return all(phrase in prose for phrase in phrases)

        await self.until(all_shown)

    async def still(self):
        """The screen, once no work is going on behind it and a few frames show no change."""
        frames = [None, None, None, self.text]
        while len(set(frames[-4:])) > 1:
            await self.until(lambda: all(worker.is_finished for worker in self.app.workers))
            await self.pilot.pause(0.03)
            frames.append(self.text)
        return frames[-1]

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
        await self.settle()


@asynccontextmanager
async def driving(opening=None, size=(80, 24)):
    """`opening` gets the app, as in `driving(lambda app: app.push_screen(SomeScreen()))`."""
    async with RegressApp(opening).run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver

"""A page in the system's Chromium, for tests of what a browser really does with our HTML."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def open_page(executable):
    """The page lists its `requests_made`, and its `problems`: errors, warnings and dialogs."""
    from playwright.sync_api import sync_playwright

    def keep_local(route):
        local = urlsplit(route.request.url).hostname in (None, "127.0.0.1", "localhost")
        route.continue_() if local else route.abort()

    def dismiss(dialog):
        page.problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def log(message):
        if message.type in ("error", "warning"):
            page.problems.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, timeout=120_000)
        try:
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.set_default_timeout(60_000)
            page.problems, page.requests_made = [], []
            page.route("**/*", keep_local)
            page.on("request", lambda request: page.requests_made.append(request.url))
            page.on("pageerror", lambda error: page.problems.append(str(error)))
            page.on("console", log)
            page.on("dialog", dismiss)
            yield page
        finally:
            browser.close()


@pytest.fixture
def browser_page():
    """One browser a test: Playwright's event loop must be gone before an async test starts."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        pytest.skip("Chromium is not installed")
    with open_page(executable) as page:
        yield page

"""A page in the system's Chromium, for tests of what a browser really does with our HTML."""

import asyncio
import shutil
from urllib.parse import urlsplit

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def chromium():
    """The browser and Playwright's event loop, which other tests must not find running."""
    executable = next(filter(None, map(shutil.which, _NAMES)), None)
    if executable is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, timeout=120_000)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def browser_page(chromium):
    """It shares no storage. It lists its `requests_made` and its `problems`, such as dialogs."""

    def keep_local(route):
        local = urlsplit(route.request.url).hostname in (None, "127.0.0.1", "localhost")
        route.continue_() if local else route.abort()

    def dismiss(dialog):
        page.problems.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def log(message):
        if message.type in ("error", "warning"):
            page.problems.append(message.text)

    browser, loop = chromium
    asyncio._set_running_loop(loop)
    try:
        with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
            page = context.new_page()
            page.set_default_timeout(60_000)
            page.problems, page.requests_made = [], []
            page.route("**/*", keep_local)
            page.on("request", lambda request: page.requests_made.append(request.url))
            page.on("pageerror", lambda error: page.problems.append(str(error)))
            page.on("console", log)
            page.on("dialog", dismiss)
            yield page
    finally:
        asyncio._set_running_loop(None)

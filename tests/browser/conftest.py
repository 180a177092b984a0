"""A real browser that can reach nothing but this machine."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

# Only a failing test waits this long. A busy machine may need much of it.
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


# Playwright runs an event loop while it is open, which must not outlast the tests that use it.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("the browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(request, browser):
    """A page that fails the test if it logs an error or asks for anything from outside."""
    yield from _watched_page(request, browser)


@pytest.fixture(scope="module")
def shared_page(request, browser):
    """The same for all the tests of a file. What it logs fails the last of them."""
    yield from _watched_page(request, browser)


def _watched_page(request, browser):
    context = browser.new_context(viewport={"width": 1440, "height": 1000})
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def is_outside(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.hostname != "127.0.0.1"

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            faults.append(f"{message.text} ({message.location['url']})")

    context.route(is_outside, refuse)
    page = context.new_page()
    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(f"{error}\n{error.stack}"))
    yield page
    # Closing cuts connections, and pages complain of that.
    expected = [mark.args[0] for mark in request.node.iter_markers("browser_logs")]
    seen = [fault for fault in faults if not any(text in fault for text in expected)]
    context.close()
    assert not seen, "\n".join(seen)

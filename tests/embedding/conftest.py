import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture
def page():
    """A page in the Chromium that is on the PATH. An error in its scripts fails the test."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium."
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        browser, errors = playwright.chromium.launch(executable_path=program, args=flags), []
        page = browser.new_page(viewport={"width": 820, "height": 620})
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert errors == []

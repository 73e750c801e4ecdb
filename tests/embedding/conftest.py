import shutil
import subprocess
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

import seqfw
import toys

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="module")
def browser():
    """The Chromium that is on the PATH."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium."
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


@pytest.fixture
def page(browser):
    """With storage of its own. An error in its scripts fails the test."""
    with browser.new_context(viewport={"width": 820, "height": 620}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture(scope="session")
def without_strings(once, exported):
    """`without_strings(head)` gives that head's toy model as a file that takes code points."""

    def without_strings(head):
        run, _ = exported(head)
        folder = once(f"{head}-points", lambda folder: seqfw.export(run, folder / "model.onnx", input="codepoints"))
        return folder / "model.onnx"

    return without_strings


@pytest.fixture(scope="session")
def installed(once):
    """`installed(name)` gives a copy of that example, after its `npm install`."""

    def installed(name):
        def install(folder):
            for part in ("runtime/js", f"examples/{name}"):
                shutil.copytree(toys.ROOT / part, folder / part, ignore=shutil.ignore_patterns("node_modules"))
            subprocess.run(["npm", "install", "--no-audit"], cwd=folder / "examples" / name, check=True)

        return once(f"npm-{name}", install) / "examples" / name

    return installed


@pytest.fixture
def site():
    """`site(folder)` serves a folder on this machine, and gives its address."""
    with ExitStack() as stack:

        def site(folder):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)))
            threading.Thread(target=server.serve_forever).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield site


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

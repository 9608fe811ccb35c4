import os
import shutil
import threading
from contextlib import ExitStack

import pytest
from page_rig import PATIENCE_MS, SCREEN, press
from playwright.sync_api import sync_playwright
from waitress import create_server, wasyncore

from phier.labelling.server import make_app
from phier.labelling.store import Store
from phier.labelling.worker import Worker


@pytest.fixture
def serve():
    """Serves a dataset as `phier label` does, but with a model that is loaded already. Gives the link."""

    def stop(server, sockets, thread):
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join()

    def start(dataset, load, vlm=None):
        worker, sockets = Worker(store := Store(dataset), load, vlm), {}
        server = create_server(make_app(store, worker, "secret"), sockets, host="127.0.0.1", port=0)
        (thread := threading.Thread(target=server.run, daemon=True)).start()
        stack.callback(worker.close)
        stack.callback(stop, server, sockets, thread)
        return f"http://127.0.0.1:{server.effective_port}/?token=secret"

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed; .ci/run installs it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """Opens a link. No script may fail, and nothing may be asked of another host."""
    context, faults = browser.new_context(viewport=SCREEN), []
    context.set_default_timeout(PATIENCE_MS)

    def open_link(link):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda one: one.url.startswith(link.partition("?")[0]) or faults.append(one.url))
        page.goto(link)
        return press(page)

    yield open_link
    context.close()
    assert faults == []

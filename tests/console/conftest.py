import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.visitor import WAIT_MS, Visitor
from tests.dreams.dreaming import quiet_model
from tests.support.api import Api


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: Playwright keeps an event loop on this thread, in the way of other tests' own."""
    chromium = shutil.which("chromium")
    assert chromium, "run .ci/install-chromium"
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[loopback_only])


@pytest.fixture
def visitor(browser, served):
    with browser.new_context(timezone_id="UTC") as context:
        watched = Visitor(context.new_page(), served)
        yield watched
    assert watched.faults == []


@pytest.fixture
def page(visitor):
    return visitor.page


@pytest.fixture
def api(served):
    """The served API, with the store `notes`."""
    with httpx.Client(base_url=served.url, timeout=60) as http:

        def post(path, headers, body):
            reply = http.post(path, headers=headers, content=body)
            return reply.status_code, reply.json()

        calls = Api(post, served.new_key())
        calls.call("CreateMemoryStore")
        yield calls


@pytest.fixture
def model(served):
    served.wiring.language_model = quiet_model()
    return served.wiring.language_model

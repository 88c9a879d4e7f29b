"""Someone at the console, whose browser is watched for anything that it should not do."""

import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.api import STORE, scope

WAIT_MS = 20_000
SHELF = "shelf"

_REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', (event) => console.error(event.violatedDirective))"


class Visitor:
    def __init__(self, page, served):
        self.page, self.served = page, served
        self.faults = []
        self._foreseen = []
        page.set_default_timeout(WAIT_MS)
        page.add_init_script(_REPORT_VIOLATIONS)
        page.on("console", self._logged)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._requested)

    def foresee(self, failure):
        """Chromium logs each request that fails. Allow those with this status or network error."""
        self._foreseen.append(re.compile(rf"Failed to load resource: .*\b{failure}\b"))

    def open(self, view="", key=None, **parameters):
        """Go to a view of the tenant `t1`, signing in if the console asks."""
        is_new = self.page.url == "about:blank"
        query = urlencode({"store": STORE, "app": "app", "tenant": "t1"} | parameters)
        self.page.goto(f"{self.served.url}/console#/{view and f'{view}?{query}'}")
        if is_new:
            self.sign_in(key or self.served.new_key())
            expect(self.button("Sign out")).to_be_visible()

    def sign_in(self, key):
        self.page.get_by_label("API key").fill(key)
        self.page.keyboard.press("Enter")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def row(self, text):
        return self.rows.filter(has_text=text)

    def start_dream(self):
        self.open("dreams")
        self.button("Start a Dream").click()
        expect(self.detail).to_contain_text("Completed")

    @property
    def rows(self):
        return self.page.locator("a.row")

    @property
    def detail(self):
        return self.page.locator("section.detail")

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    def _logged(self, message):
        if message.type in ("error", "warning") and not any(known.match(message.text) for known in self._foreseen):
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.startswith(f"{self.served.url}/"):
            self.faults.append(f"a request to {request.url}")


def write_versions(api, path, first, *later):
    """Makes the file store `shelf`, and one file in it. Returns the fields that name the file."""
    api.call("CreateMemoryStore", memoryStoreName=SHELF, inputType="file", outputTypes=["file"])
    place = {"memoryStoreName": SHELF, "type": "memoryfile", "scope": scope()}
    file = place | {"itemId": api.call("AddItem", **place, path=path, content=first)["itemId"]}
    for content in later:
        api.call("UpdateItem", **file, content=content)
    return file

"""`dreamstore serve` as a process of its own, on a free loopback port."""

import json
import os
import re
import ssl
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

from tests.support.api import Api

COMMAND = str(Path(sys.executable).with_name("dreamstore"))


def environment(**variables):
    """This process's, without its Dreamstore settings and with the model hub out of reach."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DREAMSTORE_")}
    return inherited | {"HF_HUB_OFFLINE": "1"} | variables


def dreamstore(*arguments, stdin=None, **variables):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, env=environment(**variables), capture_output=True, text=True)


class Server(Api):
    def __init__(self, folder, arguments=(), trusted=None, **variables):
        self.folder = folder
        self.log = folder.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--data-dir", str(folder), "--port", "0", *map(str, arguments)],
                env=environment(**variables),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        try:
            self._connect(trusted, variables)
        except BaseException:
            self.process.kill()
            self.process.communicate()
            raise
        super().__init__(self._post, self.credentials["apiKey"])

    def _connect(self, trusted, variables):
        address = re.search(r"https?://[\d.]+:\d+", self.process.stdout.readline())
        assert address, f"the server did not start: {self.log.read_text()}"
        self.url = address[0]
        verify = ssl.create_default_context(cafile=trusted)
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=verify)
        self.http.get("/health").raise_for_status()
        created = dreamstore("keys", "create", "--data-dir", self.folder, "--json", **variables)
        assert created.returncode == 0, f"no key was made: {created.stderr}"
        self.credentials = json.loads(created.stdout)

    def close(self):
        """Returns the rest of what the server printed."""
        self.http.close()
        self.process.terminate()
        return "" if self.process.stdout.closed else self.process.communicate(timeout=60)[0]

    def _post(self, path, headers, body):
        reply = self.http.post(path, headers=headers, content=body)
        return reply.status_code, reply.json()


@pytest.fixture
def start_server(tmp_path):
    """Each call serves the same data folder, unless given another. It has no store at first."""
    with ExitStack() as running:
        yield lambda folder=tmp_path / "data", **options: running.enter_context(closing(Server(folder, **options)))

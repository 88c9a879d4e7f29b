"""A local server on a thread, on a data folder of its own: real HTTP, without a process that loads the models again."""

import io
import json
import os
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

import pytest

from dreamstore import Client
from dreamstore.cli.main import main
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.features.access.keys import create_key
from dreamstore.features.access.rows import Role
from dreamstore.runtime import server
from dreamstore.runtime.local import LocalWiring
from dreamstore.runtime.local_address import announced


class Served(NamedTuple):
    url: str
    wiring: LocalWiring

    def new_key(self, role="admin", **confinement):
        return create_key(self.wiring.db, self.wiring.secret, Role(role), Confinement(**confinement)).api_key


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """The only setting in the environment, so that no test finds a developer's own server."""
    for name in [name for name in os.environ if name.startswith("DREAMSTORE_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DREAMSTORE_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def served(own_folder, embedder, reranker):
    wiring = LocalWiring(Settings(data_dir=own_folder))
    vars(wiring).update(embedder=embedder, reranker=reranker)
    with closing(wiring), wiring.running(), server.listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        http = server.configure(server.asgi_app(wiring.handle), None, None)
        thread = threading.Thread(target=http.run, args=[[listener]])
        with announced(wiring, url):
            thread.start()
            yield Served(url, wiring)
            http.should_exit = True
            thread.join()


@pytest.fixture
def client(served):
    with Client() as connected:
        yield connected


@pytest.fixture
def run(own_folder, monkeypatch, capsys):
    """Runs the `dreamstore` command in this process. With `terminal`, standard input says that it is one."""

    def command(*arguments, stdin=b"", terminal=False):
        typed = io.TextIOWrapper(io.BytesIO(stdin))
        typed.buffer.name, typed.isatty = "<stdin>", lambda: terminal
        monkeypatch.setattr(sys, "stdin", typed)
        monkeypatch.setattr(sys, "argv", ["dreamstore", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return command


class Stub(NamedTuple):
    url: str
    requests: list
    """The headers and the body of each."""


@contextmanager
def _stub(replies):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["content-length"])))))
            if reply := replies[min(len(requests), len(replies)) - 1]:
                self.send_response(reply[0])
                if isinstance(reply[1], dict):
                    self.send_header("x-ots-requestid", "r1")
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield Stub(f"http://127.0.0.1:{http.server_port}", requests)
        http.shutdown()


@pytest.fixture
def stub(own_folder):
    """Serves each (status, body) in turn, then the last for ever. `None` hangs up, and a string is a gateway's."""
    with ExitStack() as running:
        yield lambda *replies: running.enter_context(_stub(replies))

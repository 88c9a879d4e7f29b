"""`dreamstore serve` as a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import recall, unrelated
from benchmarks.calls import connected, scratch_store
from benchmarks.in_process import admin_key
from benchmarks.locomo import Conversation
from dreamstore.core.settings import Settings
from dreamstore.runtime.local import LocalWiring


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    pid: int

    def peak_megabytes(self) -> float:
        """Linux only."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[Server]:
    with closing(LocalWiring(Settings(data_dir=folder))) as wiring:
        key = admin_key(wiring)
    command = [str(Path(sys.executable).with_name("dreamstore")), "serve", "--data-dir", str(folder), "--port", "0"]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://[\d.]+:\d+", process.stdout.readline() if process.stdout else "")
            if not address:
                raise SystemExit("the server did not start")
            yield Server(address[0], key, process.pid)
        finally:
            process.terminate()
            process.communicate()


def recall_on_own_server(conversations: Sequence[Conversation], variables: Mapping[str, str]) -> str:
    with (
        TemporaryDirectory() as folder,
        serving(Path(folder), **variables) as server,
        connected(server.url, server.key) as post,
        scratch_store(post) as store,
    ):
        recall.remember(store, conversations)
        runs = recall.ask_in_modes(store, conversations)
        return f"{recall.table(runs)}\n\n{unrelated.table(store, conversations, runs)}"

"""Kill a real server under load, again and again: `python -m tests.proof.kills --kills 100`."""

import argparse
import json
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import httpx

from dreamstore.core.deadline import Deadline
from tests.proof.reference import BROKE, LOST, UNENDED, require
from tests.proof.workload import Client, NoReply, create_stores
from tests.support.api import Api
from tests.support.server import COMMAND, dreamstore, environment

CLIENTS = 4
_KILLS_PER_TENANT = 10
_MOST_ANSWERS_PER_LIFE = 60
_PATIENCE_SECONDS = 300


class Mortal:
    """A server that is killed a moment after its Nth answer, while the other clients wait for theirs."""

    def __init__(self, folder):
        self.cut_off = 0
        self._folder, self._log = folder, folder.with_suffix(".log")
        self._up = threading.Event()
        self._http = httpx.Client(timeout=60, trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))
        self.key = json.loads(dreamstore("keys", "create", "--data-dir", folder, "--json").stdout)["apiKey"]
        self._start()

    def post(self, path, headers, body):
        assert self._up.wait(_PATIENCE_SECONDS), "the server did not come back"
        try:
            reply = self._http.post(self._url + path, headers=headers, content=body)
        except httpx.TransportError as error:
            self.cut_off += not isinstance(error, httpx.ConnectError)
            raise NoReply from error
        self._answers.release()
        return reply.status_code, reply.json()

    def kill_and_restart(self, random):
        for _ in range(random.randint(1, _MOST_ANSWERS_PER_LIFE)):
            self._answers.acquire(timeout=1)
        time.sleep(random.uniform(0, 0.02))
        self._kill()
        self._start()

    def close(self):
        self._kill()
        self._http.close()
        require(" broke" not in self._log.read_text(), BROKE, self._log.read_text())

    def _start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                [COMMAND, "serve", "--data-dir", str(self._folder), "--port", "0"],
                env=environment(DREAMSTORE_RERANK_PROVIDER="none"),
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        address = re.search(r"http://[\d.]+:\d+", self._process.stdout.readline())
        assert address, f"the server did not start: {self._log.read_text()}"
        self._url, self._answers = address[0], threading.Semaphore(0)
        self._up.set()

    def _kill(self):
        self._up.clear()
        self._process.kill()
        self._process.communicate()


def run(folder, kills, seed):
    """Returns the count of each operation that was acknowledged, and of the requests that a kill cut off."""
    random, server, clients = Random(seed), Mortal(folder), []
    try:
        create_stores(Api(server.post, server.key))
        for first in range(0, kills, _KILLS_PER_TENANT):
            tenants = [f"t{len(clients) + number}" for number in range(CLIENTS)]
            fresh = [Client(tenant, seed, server.post, server.key, lambda: time.sleep(0.05)) for tenant in tenants]
            _kill_under_load(server, fresh, min(_KILLS_PER_TENANT, kills - first), random)
            clients += fresh
            print(f"Killed {min(first + _KILLS_PER_TENANT, kills)} times.", flush=True)
        patience = Deadline.after(_PATIENCE_SECONDS)
        for client in clients:
            while unfinished := client.unfinished():
                require(patience.remaining, UNENDED, unfinished)
                time.sleep(0.2)
            client.reference.check_at_rest(client)
    finally:
        server.close()
    verified = dreamstore("verify", "--data-dir", folder)
    require(verified.returncode == 0, LOST, verified.stdout + verified.stderr)
    return sum((client.done for client in clients), Counter()), server.cut_off


def _kill_under_load(server, clients, kills, random):
    enough = threading.Event()

    def work(client):
        while not enough.is_set():
            client.act()

    with ThreadPoolExecutor(len(clients)) as pool:
        working = [pool.submit(work, client) for client in clients]
        try:
            for _ in range(kills):
                server.kill_and_restart(random)
        finally:
            enough.set()
        for each in working:
            each.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        done, cut_off = run(Path(temporary, "data"), options.kills, options.seed)
    writes = {name: times for name, times in done.items() if not name.startswith(("Get", "List", "Search"))}
    print(f"{options.kills} kills cut off {cut_off} requests.")
    print(f"None of {sum(writes.values())} acknowledged writes was lost: {writes}")


if __name__ == "__main__":
    main()

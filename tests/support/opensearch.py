"""A real OpenSearch server with the k-NN plugin, as `.ci/install-opensearch` installs it."""

import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import pytest

from dreamstore.core.deadline import Deadline
from tests.support.index_documents import SPACE

PREFIX = Path(__file__).parents[2] / ".tools" / "opensearch"
HOME = PREFIX / "libexec" / "opensearch"
NOBODY = 65534

SETTINGS = {
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    "http.port": 0,
    "transport.port": 0,
    "node.portsfile": "true",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}

JVM_OPTIONS = """
-Xms512m
-Xmx512m
-XX:TieredStopAtLevel=1
-XX:+UseSerialGC
--add-modules=jdk.incubator.vector
--enable-native-access=ALL-UNNAMED
-javaagent:agent/opensearch-agent.jar
"""
"""In place of the packaged options, which write logs into the installation and favour a long run over a quick start."""


@pytest.fixture(scope="session")
def opensearch_url():
    """One server for the whole run, so give each test an index of its own. Mark the test `servers`."""
    if not (PREFIX / "installed").exists():
        pytest.fail("OpenSearch is not installed: run .ci/install-opensearch, or use -m 'not servers'", pytrace=False)
    # Not under pytest's own folder, which no other user may enter.
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder = Path(name)
        server = _start(folder)
        try:
            yield _wait_for_url(server, folder)
        finally:
            server.kill()
            server.wait()


@pytest.fixture
def opensearch_http(opensearch_url):
    """For looking at the server, and changing it, behind the adapter's back."""
    with httpx.Client(base_url=opensearch_url, timeout=60, trust_env=False) as http:
        yield http


@pytest.fixture
def opensearch_index_name(opensearch_http):
    """An unused name. The index is deleted after the test."""
    name = f"test-{uuid.uuid4().hex}"
    yield name
    opensearch_http.delete(f"/{name}")


@pytest.fixture
def open_opensearch_index(request, opensearch_url, opensearch_http, opensearch_index_name):
    """Creates an index that shows writes quickly. Opens it, unchecked, as often as it is called."""
    # Slow to import, and most tests do without it.
    from dreamstore.adapters.opensearch.connection import connect
    from dreamstore.adapters.opensearch.index import OpenSearchIndex

    def open_index(space=SPACE):
        index = OpenSearchIndex(connect(opensearch_url, "none"), opensearch_index_name, space, lag_seconds=1)
        request.addfinalizer(index.close)
        return index

    open_index().ensure()
    opensearch_http.put(f"/{opensearch_index_name}/_settings", json={"refresh_interval": "50ms"}).raise_for_status()
    return open_index


def _start(folder):
    shutil.copytree(HOME / "config", folder / "config")
    (folder / "config" / "jvm.options").write_text(JVM_OPTIONS)
    account = {}
    if os.geteuid() == 0:  # OpenSearch refuses to run as root.
        account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for path in (folder, *folder.rglob("*")):
            os.chown(path, NOBODY, NOBODY)
    settings = {**SETTINGS, "path.data": folder / "data", "path.logs": folder / "logs"}
    environment = {
        "PATH": os.environ["PATH"],
        "OPENSEARCH_JAVA_HOME": PREFIX / "lib" / "jvm",
        "OPENSEARCH_PATH_CONF": folder / "config",
        "OPENSEARCH_TMPDIR": folder,
    }
    command = [HOME / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
    with (folder / "output").open("w") as output:
        return subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **account
        )


def _wait_for_url(server, folder):
    """The server picks a free port, and writes it down once it is serving."""
    ports = folder / "logs" / "http.ports"
    patience = Deadline.after(300)
    while not ports.exists():
        if server.poll() is not None or not patience.remaining:
            pytest.fail(f"OpenSearch did not start:\n{(folder / 'output').read_text()[-4000:]}", pytrace=False)
        time.sleep(0.2)
    return f"http://{ports.read_text().split()[0]}"

"""Tablestore's own clients, which `.ci/install-vendor-clients` installs, each behind the interface of `Api`.

Each is always given a loopback endpoint and an instance name. Without them, some would call the vendor's cloud.
"""

import json
import os
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.api import Api, ApiError

TOOLS = Path(__file__).parents[2] / ".tools" / "vendor"
INSTANCE = "elsewhere"

_BRIDGES = {
    "python": [TOOLS / "python" / "bin" / "python", "-I", Path(__file__).with_name("vendor_bridge.py")],
    "node": ["node", Path(__file__).with_name("vendor_bridge.cjs")],
}


def _environment(url, **variables):
    assert (TOOLS / "installed").exists(), "run .ci/install-vendor-clients"
    assert urlsplit(url).hostname == "127.0.0.1"
    return {"PATH": os.environ["PATH"], "NODE_PATH": str(TOOLS / "node" / "node_modules"), **variables}


class VendorClient(Api):
    """`package` is as the registry names it, and `auth` is `v2`, `v4` or `key`."""

    def __init__(self, language, package, auth, url, credentials, trusted=None):
        trust = {"SSL_CERT_FILE": str(trusted), "NODE_EXTRA_CA_CERTS": str(trusted)} if trusted else {}
        self.called = set()
        self._process = subprocess.Popen(
            _BRIDGES[language], env=_environment(url, **trust), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._tell({"package": package, "auth": auth, "endpoint": url, "instance": INSTANCE, **credentials})
        super().__init__(self._post, key=None)

    def close(self):
        self._process.kill()
        self._process.communicate()

    def _tell(self, message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def _post(self, path, _headers, body):
        self.called.add(path[1:])
        self._tell({"operation": path[1:], "request": json.loads(body)})
        line = self._process.stdout.readline()
        assert line, f"the client failed at {path}: its error output says why"
        answer = json.loads(line)
        return answer["status"], answer["body"]


class VendorCommand:
    """The `memory` commands of the vendor's command line, and none of those that reach its cloud."""

    def __init__(self, url, credentials, store, home):
        self._variables = _environment(
            url,
            HOME=str(home),
            TABLESTORE_ENDPOINT=url,
            TABLESTORE_INSTANCE_NAME=INSTANCE,
            TABLESTORE_MEMORY_STORE_NAME=store,
            TABLESTORE_ACCESS_KEY_ID=credentials["accessKeyId"],
            TABLESTORE_ACCESS_KEY_SECRET=credentials["accessKeySecret"],
            TABLESTORE_LOG_DISABLE="1",
        )

    def __call__(self, words, *arguments, **options):
        """An option is named with underscores, and is a switch if its value is `True`."""
        command = [TOOLS / "node" / "node_modules" / ".bin" / "tablestore-agent-cli", "-y", "memory", *words.split()]
        for name, value in options.items():
            command += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        done = subprocess.run([*command, *arguments], env=self._variables, capture_output=True, text=True, timeout=120)
        printed = done.stdout or done.stderr
        assert printed.startswith("{"), printed
        reply = json.loads(printed)
        if done.returncode:
            raise ApiError(done.returncode, reply)
        return reply["data"]

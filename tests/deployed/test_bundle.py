"""The built bundle, alone on a Python that has nothing else but Lambda's own runtime client."""

import json
import queue
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dreamstore.runtime.deployments import as_variables
from tests.support.deployed_templates import ROOT, tool, tool_environment

pytestmark = pytest.mark.servers

EVENTS = ROOT / "infra" / "events"
IMPORT_ALL = """
import functions.operations, functions.stages, dreamstore.runtime.index_resource
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.workflows import WORKFLOWS, stage_function
[(operation.function, operation.request, operation.reply) for operation in OPERATIONS.values()]
[stage_function(stage) for workflow in WORKFLOWS.values() for stage in workflow.all_stages]
import py3langid
assert py3langid.classify("Meine Schwester züchtet seit zwei Jahren Bienen.")[0] == "de"
"""


class RuntimeApi(BaseHTTPRequestHandler):
    """Hands out one event, and keeps what comes back."""

    def do_GET(self):
        if event := self.server.events.get():
            self.send_response_only(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
            self.send_header("Lambda-Runtime-Deadline-Ms", "9000000000000")
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(event)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.answers.put((self.path.rpartition("/")[2], json.loads(body)))
        self.send_response_only(202)
        self.end_headers()


@pytest.fixture
def invoke(deployed, assembly):
    """Feeds a sample event to the handler that it is named after."""
    variables = deployed.aws.variables | as_variables(deployed.settings)

    def run(handler):
        with ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi) as api:
            api.events, api.answers = queue.Queue(), queue.Queue()
            api.events.put((EVENTS / f"{handler}.json").read_text().replace("YOUR_API_KEY", deployed.key).encode())
            threading.Thread(target=api.serve_forever, args=[0.01], daemon=True).start()
            command = [tool("awslambdaric", "python"), "-m", "awslambdaric", f"functions.{handler}"]
            address = {"AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}"}
            runtime = subprocess.Popen(command, cwd=assembly.bundle, env=variables | address)
            try:
                kind, answer = api.answers.get(timeout=90)
            finally:
                runtime.kill()
                runtime.wait()
                api.events.put(None)
                api.shutdown()
        assert kind == "response", answer
        return answer

    return run


def test_every_sample_event_is_answered(invoke):
    answers = {path.stem: invoke(path.stem) for path in sorted(EVENTS.glob("*.json"))}

    def body(name):
        return json.loads(answers.pop(f"operations.{name}")["body"])

    assert body("add_memories")["unitsCreated"] == 1
    assert body("search_memories")["results"][0]["unit"]["text"] == "I always book a window seat."
    assert body("fallback")["status"] == "ok"
    assert answers.pop("stages.plan_memories")["outcome"] == "stop"  # There is no such job.
    assert answers == {"stages.sweep": {}}


def test_every_handler_imports_from_compiled_files_whatever_their_times(assembly, tmp_path):
    for source in assembly.bundle.glob("dreamstore/**/*.py"):
        source.touch()
    command = [tool("python"), "-S", "-B", "-v", "-c", IMPORT_ALL]

    result = subprocess.run(
        command, cwd=assembly.bundle, env=tool_environment(tmp_path), capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr[-3000:]
    loaded = [line for line in result.stderr.splitlines() if "code object from" in line and "/asset." in line]
    assert {line.rstrip("'").rpartition(".")[2] for line in loaded} == {"pyc"}


def test_the_bundle_has_the_package_data_and_nothing_of_the_local_mode(assembly):
    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if not path.name.endswith((".py", ".pyc"))}

    assert files(assembly.bundle / "dreamstore") == files(ROOT / "shared" / "dreamstore")
    local = {"grpc", "huggingface_hub", "ijson", "mcp", "onnx", "onnxruntime", "tokenizers", "typer", "uvicorn"}
    assert not local & {path.name for path in assembly.bundle.iterdir()}
    assert sum(path.stat().st_size for path in assembly.bundle.rglob("*")) < 200 * 2**20  # Lambda takes 250 MB.

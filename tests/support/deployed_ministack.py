"""ministack, an emulator of AWS that deploys templates, runs their functions and enforces their roles."""

import io
import json
import os
import signal
import socket
import subprocess
import time
import zipfile
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3

from dreamstore.core.deadline import Deadline
from tests.support.deployed_templates import tool, tool_environment

ASSETS = "cdk-hnb659fds-assets-000000000000-us-east-1"
ADMINISTRATOR = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}


def eventually(look, seconds=90):
    """The first answer of `look` that is not empty."""
    patience = Deadline.after(seconds)
    while not (seen := look()):
        assert patience.remaining, f"still nothing after {seconds} s"
        time.sleep(0.2)
    return seen


class Ministack:
    def __init__(self, port, variables, output):
        self.port = port
        self.output = output
        self.variables = variables
        """What a process needs in order to use this account as its administrator."""
        self.client = cache(self._client)

    def _client(self, service, credentials=("test", "test")):
        return boto3.Session(*credentials, region_name="us-east-1").client(
            service, endpoint_url=self.variables["AWS_ENDPOINT_URL"]
        )

    def deploy(self, assembly):
        """What `cdk deploy --all` does. Returns the service's outputs.

        ministack would unpack the whole bundle anew for each function, so they are sent only its entry points, and
        import the rest from where it was built.
        """
        s3 = self.client("s3")
        s3.create_bucket(Bucket=ASSETS)
        [key] = {function["Code"]["S3Key"] for function in assembly.properties("Lambda::Function")}
        s3.put_object(Bucket=ASSETS, Key=key, Body=_entry_points(assembly.bundle))
        for part in ("data", "service"):
            template = assembly.template(part)
            for name in assembly.resources("Lambda::Function", part):
                variables = template["Resources"][name]["Properties"]["Environment"]["Variables"]
                variables["PYTHONPATH"] = str(assembly.bundle)
            s3.put_object(Bucket=ASSETS, Key=part, Body=json.dumps(template))
            outputs = self._create_stack(f"{assembly.environment.prefix}-{part}", part)
        return outputs

    def _create_stack(self, name, template):
        stacks = self.client("cloudformation")
        url = f"{self.variables['AWS_ENDPOINT_URL']}/{ASSETS}/{template}"
        stacks.create_stack(StackName=name, TemplateURL=url, Capabilities=["CAPABILITY_IAM"])

        def finished():
            [stack] = stacks.describe_stacks(StackName=name)["Stacks"]
            return not stack["StackStatus"].endswith("IN_PROGRESS") and stack

        stack = eventually(finished, 240)
        assert stack["StackStatus"] == "CREATE_COMPLETE", self.output.read_text()[-2000:]
        return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}


@contextmanager
def running_ministack(folder, bedrock_url):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = tool_environment(folder) | ADMINISTRATOR
    variables |= {f"AWS_ENDPOINT_URL_BEDROCK{api}_RUNTIME": bedrock_url for api in ("", "_AGENT")}
    variables["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{port}"
    options = {"AUTH": "true", "BIND_HOST": "127.0.0.1", "SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0"}
    options |= {"GATEWAY_PORT": str(port), "LAMBDA_WARM_TTL_SECONDS": "180"}
    output = folder / "output"
    with output.open("w") as log:
        server = subprocess.Popen(
            [tool("ministack")], cwd=folder, env=variables | options, stdout=log, stderr=log, start_new_session=True
        )

    def is_listening():
        assert server.poll() is None, output.read_text()
        return "Running on" in output.read_text()

    try:
        eventually(is_listening)
        yield Ministack(port, variables, output)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # With the functions' processes.
        server.wait()


def front_door(port, api_id):
    """ministack serves an API under a long path. This server gives it an address that any client can use."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            connection = HTTPConnection("127.0.0.1", port, timeout=120)
            # `self.path` has lost any doubled slash.
            path = f"/_aws/execute-api/{api_id}/$default{self.requestline.split()[1]}"
            connection.request(self.command, path, body, dict(self.headers))
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in ("connection", "transfer-encoding"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
            connection.close()

        do_GET = do_HEAD = do_POST = forward  # noqa: N815

    return ThreadingHTTPServer(("127.0.0.1", 0), Forwarder)


def _entry_points(bundle):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in (bundle / "functions").rglob("*"):
            archive.write(path, path.relative_to(bundle))
    return content.getvalue()

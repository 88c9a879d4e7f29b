"""An imitation of Bedrock on loopback, for real boto3 clients. The local models do its thinking.

To add an operation, give it a path in `PATHS` and a function from `Call` to its reply in `Bedrock.handlers`.
"""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np
import pytest

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.bedrock.embedder import BedrockEmbedder
from dreamstore.adapters.bedrock.reranker import BedrockReranker
from dreamstore.core.deadline import Deadline
from dreamstore.ports.models import Prompt
from tests.support.language_model import ScriptedModel

TITAN = "amazon.titan-embed-text-v2:0"
COHERE = "cohere.rerank-v3-5:0"
PATHS = {
    "InvokeModel": r"/model/(?P<model>[^/]+)/invoke",
    "Converse": r"/model/(?P<model>[^/]+)/converse",
    "Rerank": r"/rerank",
}
STATUSES = {
    "AccessDeniedException": 403,
    "InternalServerException": 500,
    "ModelErrorException": 424,
    "ModelNotReadyException": 429,
    "ModelTimeoutException": 408,
    "ResourceNotFoundException": 404,
    "ServiceQuotaExceededException": 400,
    "ServiceUnavailableException": 503,
    "ThrottlingException": 429,
    "UnknownOperationException": 404,
    "ValidationException": 400,
}


@dataclass(frozen=True)
class Call:
    operation: str
    model: str | None
    """As named in the path, if it is."""
    body: dict


class Refusal(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Bedrock:
    def __init__(self, embedder, reranker):
        self.calls = []
        self.handlers = {"InvokeModel": self._embed, "Converse": self._converse, "Rerank": self._rerank}
        self.model = ScriptedModel()
        """Answers Converse. Script it, or leave it to repeat what users said."""
        self.rerank_page_size = 1000
        self._embedder = embedder
        self._reranker = reranker
        self._faults = {}
        self._lock = threading.Lock()

    def embedder(self, model=TITAN, dimension=1024):
        return BedrockEmbedder(aws_client("bedrock-runtime", attempts=1), model, dimension)

    def reranker(self, model=COHERE):
        return BedrockReranker(aws_client("bedrock-agent-runtime", attempts=1), model)

    def fail(self, operation, code="ThrottlingException", *, times=1):
        """Refuse the next calls of an operation, after any refusals already due. `math.inf` lasts until `recover`."""
        with self._lock:
            self._faults.setdefault(operation, deque()).append((code, times))

    def recover(self):
        with self._lock:
            self._faults.clear()

    def answer(self, call):
        with self._lock:
            self.calls.append(call)
            if faults := self._faults.get(call.operation):
                code, times = faults.popleft()
                if times > 1:
                    faults.appendleft((code, times - 1))
                raise Refusal(code, f"Refused: {call.body}")  # AWS quotes the request in some messages.
        return self.handlers[call.operation](call)

    def _embed(self, call):
        text, dimension = call.body["inputText"], call.body.get("dimensions", 1024)
        _require(call.model == TITAN, "unknown model")
        _require(dimension in (256, 512, 1024), "unknown dimension")
        _require_text(text, 50_000)
        _require(len(text.encode()) <= 8192, "too many tokens, at one for each byte")
        vector = self._embedder.embed_documents([text], Deadline.after(60))[0][:dimension]
        padded = np.pad(vector / np.linalg.norm(vector), (0, dimension - len(vector)))
        return {"embedding": padded.tolist(), "inputTextTokenCount": len(text.split())}

    def _converse(self, call):
        [system], [message] = call.body["system"], call.body["messages"]
        if tools := call.body.get("toolConfig"):
            spec = tools["tools"][0]["toolSpec"]
            name, schema = spec["name"], spec["inputSchema"]["json"]
        elif output := call.body.get("outputConfig"):
            spec = output["textFormat"]["structure"]["jsonSchema"]
            name, schema = spec["name"], json.loads(spec["schema"])
            _require(not re.search(r'"(m..imum|m..Length|maxItems)": \d', spec["schema"]), "unsupported keyword")
        else:
            name, schema = re.search(r"JSON Schema, (\w+):", system["text"])[1], {}
        reply = self.model.complete(Prompt(name, system["text"], message["content"][0]["text"], schema), None)
        block, reason = {"text": reply.text}, "max_tokens" if reply.cut_off else "end_turn"
        if tools and not reply.cut_off:
            block, reason = {"toolUse": {"toolUseId": "1", "name": name, "input": json.loads(reply.text)}}, "tool_use"
        usage = {"inputTokens": reply.input_tokens, "outputTokens": reply.output_tokens}
        return {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": reason,
            "usage": usage | {"totalTokens": sum(usage.values())},
            "metrics": {"latencyMs": 1},
        }

    def _rerank(self, call):
        options = call.body["rerankingConfiguration"]["bedrockRerankingConfiguration"]
        arn = options["modelConfiguration"]["modelArn"]
        query = call.body["queries"][0]["textQuery"]["text"]
        texts = [source["inlineDocumentSource"]["textDocument"]["text"] for source in call.body["sources"]]
        _require(re.fullmatch(rf"arn:aws:bedrock:[a-z0-9-]+::foundation-model/{re.escape(COHERE)}", arn), "unknown ARN")
        _require(len(texts) <= 1000, "too many sources")
        _require(options.get("numberOfResults", 1) <= len(texts), "more results than sources")
        for text in (query, *texts):
            _require_text(text, 32_000)
        scores = self._reranker.relevance(query, texts, Deadline.after(60))
        best = sorted(range(len(texts)), key=lambda index: -scores[index])[: options.get("numberOfResults")]
        start = int(call.body.get("nextToken", 0))
        end = start + self.rerank_page_size
        reply = {"results": [{"index": index, "relevanceScore": scores[index]} for index in best[start:end]]}
        return reply | ({"nextToken": str(end)} if end < len(best) else {})


@pytest.fixture
def bedrock(aws_environment, embedder, reranker, monkeypatch):
    """Every Bedrock client made during the test, in this process or a child, talks to the imitation."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.bedrock = Bedrock(embedder, reranker)
        for service in ("BEDROCK_RUNTIME", "BEDROCK_AGENT_RUNTIME"):
            monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.bedrock
        server.shutdown()


def _require(holds, message):
    if not holds:
        raise Refusal("ValidationException", message)


def _require_text(text, longest):
    _require(text.strip() and len(text) <= longest, "a text is blank or too long")
    _require(not re.search("[\ud800-\udfff]", text), "a text is not Unicode")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 drops the connections of a parallel batch.


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, headers, reply = 200, {}, self.server.bedrock.answer(self._call(body))
        except Refusal as refusal:
            status, headers = STATUSES[refusal.code], {"x-amzn-ErrorType": refusal.code}
            reply = {"message": str(refusal)}
        content = json.dumps(reply).encode()
        with suppress(ConnectionError):  # The client may have stopped waiting.
            self.send_response(status)
            for name, value in {**headers, "Content-Type": "application/json", "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content)

    def _call(self, body):
        for operation, pattern in PATHS.items():
            if match := re.fullmatch(pattern, self.path):
                model = match.groupdict().get("model")
                return Call(operation, model and unquote(model), body)
        raise Refusal("UnknownOperationException", self.path)

    def log_message(self, *_):
        pass

"""Bedrock's Converse and the OpenAI protocol, each through its real client to a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dreamstore.adapters import model_calls
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, Unavailable
from dreamstore.core.settings import Settings
from dreamstore.features.ingest.extraction import EXTRACT
from dreamstore.ports.models import Completion, Prompt
from dreamstore.runtime import providers
from tests.support.faults import sqlite_only
from tests.support.language_model import cut_off

PROMPT = Prompt(EXTRACT.name, "Extract.", '{"messages": []}', EXTRACT.schema)
EMPTY = '{"memories": []}'


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(model_calls, "FIRST_PAUSE_SECONDS", 0.0001)


@pytest.fixture
def endpoint():
    """Answers with its `replies` in turn: a body, or the status of an error that quotes the request."""
    state = SimpleNamespace(replies=[], requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            state.requests.append(SimpleNamespace(path=self.path, key=self.headers["authorization"], body=body))
            reply = state.replies.pop(0)
            self.send_response(reply if isinstance(reply, int) else 200)
            self.end_headers()
            self.wfile.write(json.dumps(body if isinstance(reply, int) else reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield state
        server.shutdown()


def chat(message, finish="stop"):
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}


def complete(endpoint, **settings):
    chosen = Settings(llm_provider="openai", llm_model="small", llm_base_url=endpoint.url, **settings)
    return providers.language_model(chosen).complete(PROMPT, Deadline.after(60))


def embed(endpoint, *texts):
    names = {"provider": "openai", "model": "small", "base_url": endpoint.url, "dimension": 2}
    embedder = providers.embedder(Settings(**{f"embedding_{name}": value for name, value in names.items()}))
    return [vector.tolist() for vector in embedder.embed_documents(texts, Deadline.after(60))]


@pytest.mark.parametrize(("output", "field"), [("schema", "outputConfig"), ("tool", "toolConfig"), ("json", "system")])
def test_converse_sends_the_schema_waits_out_throttling_and_reports_a_cut(bedrock, output, field):
    model = providers.language_model(Settings(llm_provider="bedrock", llm_output=output))
    bedrock.fail("Converse", times=2)
    bedrock.model.script(EXTRACT.name, EMPTY, cut_off())

    assert model.complete(PROMPT, Deadline.after(60)) == Completion(EMPTY, 100, 10)
    assert model.complete(PROMPT, Deadline.after(60)).cut_off
    assert [name for name, value in bedrock.calls[-1].body.items() if "salience" in str(value)] == [field]


@sqlite_only
def test_a_service_on_bedrock_extracts_and_says_when_the_model_is_not_enabled(bedrock, make_service):
    service = make_service(llm_provider="bedrock")
    assert service.task(service.add("My bike is green."))["extractionMode"] == "model"
    assert service.texts() == ["My bike is green."]

    bedrock.fail("Converse", "AccessDeniedException")
    error = service.refused("AddMemories", scope={"appId": "app"}, text="I keep bees.", sync=True)
    assert ("must be able to use the model" in error.message, "bees" in error.message) == (True, False)


@pytest.mark.parametrize(("output", "field"), [("schema", "response_format"), ("tool", "tools"), ("json", "messages")])
def test_chat_sends_the_schema_and_the_key_and_outlasts_passing_faults(endpoint, output, field):
    message = {"tool_calls": [{"function": {"arguments": EMPTY}}]} if output == "tool" else {"content": EMPTY}
    endpoint.replies += [429, 503, chat(message)]

    assert complete(endpoint, llm_output=output, llm_api_key="made-up") == Completion(EMPTY, 7, 3)
    sent = endpoint.requests[-1]
    assert (sent.path, sent.key) == ("/v1/chat/completions", "Bearer made-up")
    assert [name for name, value in sent.body.items() if "salience" in str(value)] == [field]


def test_chat_reports_a_cut_and_estimates_tokens_that_were_not_counted(endpoint):
    endpoint.replies.append(chat({"content": "x" * 40}, "length") | {"usage": None})

    assert complete(endpoint) == Completion("x" * 40, 6, 10, cut_off=True)


@pytest.mark.parametrize(
    ("replies", "error", "advice"),
    [
        ([401], Misconfigured, "API key"),
        ([404], Misconfigured, "/v1"),
        ([400], Misconfigured, "DREAMSTORE_LLM_OUTPUT"),
        ([500] * 3, Unavailable, "HTTP 500"),
        ([{"choices": []}] * 3, Unavailable, "OpenAI format"),
    ],
)
def test_an_error_names_its_cause_and_quotes_nothing(endpoint, replies, error, advice):
    endpoint.replies += replies

    with pytest.raises(error, match=advice) as caught:
        complete(endpoint)

    assert (caught.type, endpoint.replies, "Extract." in str(caught.value)) == (error, [], False)


def test_embeddings_come_back_in_order_and_of_unit_length(endpoint):
    endpoint.replies.append({"data": [{"index": 1, "embedding": [0, -2]}, {"index": 0, "embedding": [3, 0]}]})

    assert embed(endpoint, "one", "") == [[1, 0], [0, -1]]


@pytest.mark.parametrize(("values", "advice"), [([1, 2, 3], "DREAMSTORE_EMBEDDING_DIMENSION=3"), ([0, 0], "without")])
def test_an_embedding_that_cannot_be_used_is_an_error(endpoint, values, advice):
    endpoint.replies.append({"data": [{"index": 0, "embedding": values}]})

    with pytest.raises(Unavailable, match=advice):
        embed(endpoint, "one")


def test_an_endpoint_needs_its_address():
    with pytest.raises(Misconfigured, match="DREAMSTORE_LLM_BASE_URL"):
        Settings.load(llm_provider="openai", llm_model="small")

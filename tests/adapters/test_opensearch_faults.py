"""The OpenSearch index against a loopback server that fails as it is told to."""

import hashlib
import json
import os
import socket
import threading
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from dreamstore.adapters.opensearch import bulk, connection, layout
from dreamstore.adapters.opensearch.connection import ATTEMPTS, connect
from dreamstore.adapters.opensearch.index import OpenSearchIndex
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, OutOfTime, Throttled, Unavailable
from tests.support.aws import ENVIRONMENT
from tests.support.index_documents import SPACE, document, query, search, soon

SECRET = "penicillin"
MAPPING = (200, {"memories": layout.definition(SPACE, serverless=False)})
NO_HITS = {"hits": {"hits": []}}
NOTHING_FOUND = (200, {"responses": [NO_HITS]})
SILENCE = (None, None)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(line=(self.command, self.path), headers=self.headers, body=body))
        status, reply = self.server.replies.pop(0)
        if status is None:
            self.server.finished.wait()
            return
        is_page = isinstance(reply, str)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        self.end_headers()
        self.wfile.write((reply if is_page else json.dumps(reply)).encode())

    do_GET = do_POST = do_PUT = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    monkeypatch.setattr(connection, "_BACKOFF_SECONDS", 0.001)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server():
    """Gives its `replies` in turn, and keeps the `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests, server.finished = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


def opened(url, signing="none", region=None):
    return closing(OpenSearchIndex(connect(url, signing, region), "memories", SPACE, 10))


@pytest.fixture
def index(server):
    with opened(server.url) as index:
        yield index


def error(status, kind="some_exception"):
    return {"status": status, "error": {"type": kind, "reason": f"could not read [{SECRET}]"}}


def items(*statuses):
    return 200, {"items": [{"index": error(status) if status >= 400 else {"status": status}} for status in statuses]}


def written(server):
    """The refs that each bulk request put."""
    bodies = [request.body for request in server.requests if request.line == ("POST", "/memories/_bulk")]
    return [[line["ref"] for line in map(json.loads, body.splitlines()) if "ref" in line] for body in bodies]


def put(index, refs):
    index.write("t1", [document(ref) for ref in refs], [], soon())


def test_only_the_failed_part_of_a_bulk_write_is_sent_again(server, index):
    server.replies += [MAPPING, items(201, 429, 200, 503), items(429, 201), items(201)]
    put(index, "abcd")
    assert written(server) == [list("abcd"), ["b", "d"], ["b"]]


def test_a_write_that_stays_throttled_is_not_reported_as_done(server, index):
    server.replies += [MAPPING, items(201, 429), *[items(429)] * (ATTEMPTS - 1)]
    with pytest.raises(Throttled):
        put(index, "ab")
    assert server.replies == []


def test_a_refused_document_fails_the_write_but_does_not_hold_back_the_others(server, index):
    server.replies += [MAPPING, items(400, 429), items(201)]
    with pytest.raises(Misconfigured, match=r"HTTP 400, some_exception.*NextGen"):
        put(index, "ab")
    assert written(server) == [["a", "b"], ["b"]]


def test_a_bulk_reply_that_leaves_out_a_document_is_no_success(server, index):
    server.replies += [MAPPING, items(201), items(200, 201)]
    put(index, "ab")
    assert written(server) == [["a", "b"], ["a", "b"]]


def test_a_large_write_is_cut_into_requests_that_fit(server, index, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_BATCH_BYTES", 800)
    server.replies += [MAPPING, items(201, 201), items(201, 201), items(201)]
    put(index, "abcde")
    assert written(server) == [["a", "b"], ["c", "d"], ["e"]]
    assert max(len(request.body) for request in server.requests) <= 800


@pytest.mark.parametrize(
    ("reply", "raised", "requests"),
    [
        ((429, error(429)), Throttled, ATTEMPTS),
        ((503, error(503)), Unavailable, ATTEMPTS),
        ((502, f"<h1>{SECRET}</h1>"), Unavailable, ATTEMPTS),
        ((403, {"message": SECRET}), Misconfigured, 1),
        ((401, SECRET), Misconfigured, 1),
        ((200, f"<h1>{SECRET}</h1>"), Misconfigured, 1),
        ((200, {"responses": [error(429)]}), Throttled, ATTEMPTS),
        ((200, {"responses": [error(500)]}), Unavailable, ATTEMPTS),
        ((200, {"responses": []}), Unavailable, ATTEMPTS),
        ((200, {"responses": [{**NO_HITS, "timed_out": True}]}), Unavailable, ATTEMPTS),
        ((200, {"responses": [{**NO_HITS, "_shards": {"total": 2, "successful": 1}}]}), Unavailable, ATTEMPTS),
    ],
)
def test_a_failed_search_is_an_error_that_quotes_nothing(server, index, caplog, reply, raised, requests):
    caplog.set_level("INFO")
    server.replies += [reply] * requests
    with pytest.raises(raised) as failure:
        search(index, "t1", "")
    assert (failure.type, len(server.requests)) == (raised, requests)
    assert SECRET not in "".join(traceback.format_exception(failure.value)) + caplog.text


def test_a_search_outlasts_brief_trouble(server, index):
    found = {"responses": [{"hits": {"hits": [{"_score": 0.5, "fields": {"ref": ["d"]}}]}}]}
    server.replies += [(429, error(429)), (503, "waking"), (200, found)]
    assert search(index, "t1", "").by_vector == {"d": 0.5}


def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with opened(f"http://127.0.0.1:{unheard.getsockname()[1]}") as index:
            for use in (index.ensure, lambda: search(index, "t1"), lambda: put(index, "a")):
                with pytest.raises(Unavailable, match="cannot reach OpenSearch"):
                    use()


def test_a_silent_server_is_given_up_at_the_deadline(server, index):
    server.replies.append(SILENCE)
    with pytest.raises(OutOfTime):
        index.search([query("t1")], Deadline.after(0.2))


def test_any_number_of_queries_take_one_request_that_holds_no_words(server, index):
    counted = {
        "hits": {"total": {"value": 0}},
        "aggregations": {"total_terms": {"value": 0.0}, "documents_with": {"buckets": [{"doc_count": 0}]}},
    }
    server.replies.append((200, {"responses": [NO_HITS, NO_HITS, counted] * 5}))
    assert len(index.search([query(SECRET, SECRET, agent=SECRET, metadata={SECRET: SECRET})] * 5, soon())) == 5
    (request,) = server.requests
    assert SECRET.encode() not in request.body


@pytest.mark.parametrize(("signing", "names_engine"), [("aoss", False), ("es", True), ("none", True)])
def test_only_a_serverless_collection_chooses_its_own_engine(server, signing, names_engine):
    server.replies += [(404, error(404, "index_not_found_exception")), (200, {"acknowledged": True})]
    with opened(server.url, signing) as index:
        index.ensure()
    assert [request.line for request in server.requests] == [("GET", "/memories/_mapping"), ("PUT", "/memories")]
    assert (b'"engine"' in server.requests[1].body) == names_engine


def test_an_index_that_another_process_made_first_is_checked(server, index):
    missing, exists = error(404, "index_not_found_exception"), error(400, "resource_already_exists_exception")
    server.replies += [(404, missing), (400, exists), (200, {"memories": {"mappings": {}}})]
    with pytest.raises(Misconfigured, match="not made by Dreamstore"):
        index.ensure()


@pytest.mark.parametrize("reply", [{}, {"status": "ok"}])
def test_another_service_is_not_taken_for_an_index(server, index, reply):
    server.replies.append((200, reply))
    with pytest.raises(Misconfigured, match="not made by Dreamstore"):
        index.ensure()


@pytest.mark.parametrize(("signing", "region"), [("aoss", "eu-west-1"), ("es", None)])
def test_requests_are_signed_as_they_arrive(server, monkeypatch, signing, region):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "token")
    server.replies += [MAPPING, items(201), NOTHING_FOUND]
    with opened(server.url, signing, region) as index:
        put(index, ["花生"])
        search(index, "t1", "")
    signer = SigV4Auth(Credentials("testing", "testing"), signing, region or "us-east-1")
    signed = ["host", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"]
    assert len(server.requests) == 3
    for request in server.requests:
        method, path = request.line
        arrived = AWSRequest(method, server.url + path, {name: request.headers[name] for name in signed}, request.body)
        arrived.context["timestamp"] = request.headers["x-amz-date"]
        signature = signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)
        assert request.headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()
        assert request.headers["authorization"] == (
            f"AWS4-HMAC-SHA256 Credential={signer.scope(arrived)}, SignedHeaders={';'.join(signed)},"
            f" Signature={signature}"
        )


def test_an_unsigned_request_carries_no_credentials(server, index):
    server.replies.append(NOTHING_FOUND)
    search(index, "t1", "")
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("unset", "message"),
    [(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "credentials"), (["AWS_DEFAULT_REGION", "AWS_REGION"], "region")],
)
def test_signing_names_what_it_lacks(server, monkeypatch, unset, message):
    for name in unset:
        monkeypatch.delenv(name)
    with pytest.raises(Misconfigured, match=message):
        connect(server.url, "aoss")


@pytest.mark.parametrize(
    "endpoint", ["", "127.0.0.1:1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:x", f"http://a:{SECRET}@127.0.0.1"]
)
def test_a_malformed_endpoint_is_refused_unquoted(endpoint):
    with pytest.raises(Misconfigured, match="DREAMSTORE_OPENSEARCH_ENDPOINT") as refusal:
        connect(endpoint, "none")
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("name", ["", "_all", "*", "a,b", "a/b", "Upper", "a" * 256])
def test_an_index_name_names_one_index(server, name):
    with pytest.raises(Misconfigured, match="DREAMSTORE_OPENSEARCH_INDEX"):
        OpenSearchIndex(connect(server.url, "none"), name, SPACE, 10)

"""Retries, newer servers, and where a key may go."""

import json
import socket
import time

import pytest

from dreamstore import Client
from dreamstore.client import Conflict, InvalidRequest, Unauthenticated, Unavailable, Unreachable
from dreamstore.runtime.data_folder import DataFolder

SCOPE = {"appId": "a", "tenantId": "t", "agentId": "g", "runId": "r"}
WRITTEN = {"memoryStoreName": "s", "requestId": "r1", "status": "running", "acceptedMessages": 1, "scope": SCOPE}
DELETED = (200, {"memoryStoreName": "s", "memoryId": "m", "deleted": True})
NO_STORES = (200, {"stores": []})
DOWN = (503, {"code": "SERVICE_UNAVAILABLE", "message": "the index is down"})
BUSY = (429, {"code": "THROTTLED", "message": "slow down"})


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.mark.usefixtures("no_pauses")
class TestRetries:
    def test_a_write_is_retried_with_one_token_and_the_next_write_has_another(self, stub):
        server = stub(None, DOWN, (504, "gateway timeout"), (200, WRITTEN))
        client = Client(server.url, "key")

        client.add_memories("s", scope={"app_id": "a"}, text="Hello")
        client.add_memories("s", scope={"app_id": "a"}, text="Hello")

        *attempts, later = [body["clientToken"] for _, body in server.requests]
        assert (len(attempts), len(set(attempts))) == (4, 1)
        assert later not in attempts

    @pytest.mark.parametrize("failure", [None, DOWN, (502, "bad gateway")])
    def test_a_write_with_no_token_is_not_sent_twice(self, stub, failure):
        server = stub(failure, DELETED)

        with pytest.raises(Unavailable):
            Client(server.url, "key").delete_memory("s", memory_id="m")
        assert len(server.requests) == 1

    def test_any_throttled_call_is_retried(self, stub):
        assert Client(stub(BUSY, DELETED).url, "key").delete_memory("s", memory_id="m").deleted

    def test_retries_end(self, stub):
        server = stub(DOWN)

        with pytest.raises(Unavailable, match="the index is down"):
            Client(server.url, "key", retries=2).list_memory_stores()
        assert len(server.requests) == 3

    def test_no_answer_and_a_strangers_answer_are_unreachable(self, stub):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for url in (f"http://127.0.0.1:{deaf.getsockname()[1]}", stub((200, "<html>")).url):
                with pytest.raises(Unreachable, match=url):
                    Client(url, "key").list_memory_stores()


def test_a_newer_servers_fields_values_and_codes_are_tolerated(stub):
    server = stub((200, WRITTEN | {"status": "pondering", "novelty": 1}), (409, {"code": "NEW", "message": "no"}))
    client = Client(server.url, "key")

    written = client.add_memories("s", scope={"app_id": "a"}, text="Hello")

    assert (written.status, written.model_extra) == ("pondering", {"novelty": 1})
    with pytest.raises(Conflict):
        client.list_memory_stores()


def test_waiting_gives_up(stub):
    task = WRITTEN | {"conversationKey": "", "derivedUnitIds": [], "decisions": [], "createdAt": "", "updatedAt": ""}
    client = Client(stub((200, {"memoryStoreName": "s", "task": task})).url, "key")

    with pytest.raises(TimeoutError, match="still running"):
        client.wait_for_task("s", request_id="r1", timeout=0.01)


def test_the_local_key_goes_to_no_other_url(served, stub, monkeypatch):
    other = stub(NO_STORES)

    with pytest.raises(Unauthenticated, match="no key"):
        Client(other.url)
    monkeypatch.setenv("HTTP_PROXY", other.url)
    assert Client(served.url + "/").list_memory_stores().stores == []
    monkeypatch.setenv("DREAMSTORE_URL", other.url)
    with pytest.raises(Unauthenticated, match="no key"):
        Client()
    assert other.requests == []


def test_the_address_of_a_dead_server_is_not_used(own_folder, stub):
    successor, folder = stub(NO_STORES), DataFolder(own_folder)
    folder.secret()
    folder.write_private("address.json", json.dumps({"url": successor.url, "key_id": "0" * 20}))

    with pytest.raises(Unreachable, match="no server is running"):
        Client()
    with pytest.raises(Unauthenticated):
        Client(successor.url)


@pytest.mark.parametrize(("url", "key"), [("localhost:1", "k"), ("http://", "k"), ("http://a:b", "k"), (None, "k\ney")])
def test_a_malformed_url_or_key_is_refused(own_folder, url, key):
    with pytest.raises(InvalidRequest):
        Client(url, key)

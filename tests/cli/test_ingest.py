"""`dreamstore ingest`."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamstore.cli.batches import batched, cut
from dreamstore.client._encoding import encode

TALK = [{"role": "user", "content": "I live in Évora."}, {"role": "assistant", "content": "A fine town."}]
SCOPE = {"app_id": "default", "tenant_id": "me", "agent_id": "__default__", "run_id": "__default__"}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


@pytest.fixture
def read(run):
    def messages(data, *options):
        result = run("ingest", "-", "--dry-run", *options, stdin=data.encode() if isinstance(data, str) else data)
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return messages


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(TALK),
        json.dumps({"title": "A chat", "messages": TALK}, indent=2),
        lines({"messages": TALK}),
        lines(*TALK).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lines(*TALK).replace("\n", "\r").encode("utf-16"),
        lines(*({"Role": m["role"].title(), "Content": [{"type": "text", "text": m["content"]}]} for m in TALK)),
        json.dumps([{"chat_messages": [{"sender": "human", "text": TALK[0]["content"], "content": []}, TALK[1]]}]),
        lines(TALK[0], {"role": "model", "parts": [{"text": "A fine town."}]}),
        "User: I live in Évora.\n\n**Assistant:**\nA fine town.",
    ],
)
def test_every_form_gives_the_same_messages_and_ids(read, data):
    messages = read(data)

    assert [{"role": message["role"], "content": message["content"]} for message in messages] == TALK
    assert messages == read(lines(*TALK))


def test_a_wrapped_line_joins_the_next_and_a_short_one_does_not(read):
    wrapped = "[10:32] The ferry to Quillhaven leaves at nine in the evening, and it takes"

    messages = read(f"{wrapped}\nsix hours.\nlikes tea\nlikes jam\n")

    assert [message["content"] for message in messages] == [f"{wrapped} six hours.", "likes tea", "likes jam"]


@pytest.mark.parametrize(
    "time", ["2026-07-01T09:00:00Z", "2026-07-01 09:00:00", 1782896400, 1782896400000, "1782896400"]
)
def test_times(read, time):
    [message] = read(lines(TALK[0] | {"timestamp": time}), "--timezone", "UTC")

    assert message["timestamp"] == "2026-07-01T09:00:00+00:00"


def test_what_is_not_text_is_left_out_with_a_warning(run):
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Look."}]}
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}

    result = run("ingest", "-", "--dry-run", stdin=lines(picture, call).encode())

    assert (result.json()["content"], "(2)" in result.err) == ("Look.", True)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"role": "user", "content": oops}\n', "not valid JSON"),
        (b'{"role": "user", "content": "cut short"\n{"role": "user", "content": "a"}\n', "starts on line 31"),
        (b'{"role": "user", "content": "cut', "not valid JSON"),
        (b'{"role": "user", "body": "a"}', "fields here are: role, body"),
        (b'{"role": "user", "content": "caf\xe9"}', "--encoding"),
        (b'{"role": "user", "content": "a\\u0000"}', "NUL"),
        (b'{"role": "user", "content": "a", "timestamp": "01/02/2026"}', "01/02/2026"),
        (b'{"role": "user", "content": "a", "timestamp": "2026-02-01 10:00"}', "--timezone"),
        (b'{"role": "user", "content": "a", "name": "%s"}' % (b"n" * 129), "128"),
        (b'{"role": "user", "content": {"words": "a"}}', "content must be text"),
        (b"7\n", "expected a message"),
        (b"[" * 5000, "nested"),
    ],
)
def test_a_bad_line_is_named_before_anything_is_sent(run, stub, bad, cause):
    server = stub(None)

    result = run("ingest", "-", "--url", server.url, "--key", "key", stdin=lines(*TALK * 15).encode() + bad)

    assert (result.code, server.requests) == (2, [])
    assert "line 31" in result.err
    assert cause in result.err


@given(st.text(st.sampled_from("a .\né。😀")), st.integers(4, 20))
def test_cutting_loses_nothing(text, limit):
    pieces = list(cut(text, limit))

    assert "".join(pieces) == text
    assert all(len(piece.encode()) <= limit for piece in pieces)


def test_heavy_metadata_does_not_overfill_a_request():
    message = TALK[0] | {"metadata": {f"k{number}": "😀" * 1000 for number in range(16)}}

    batches = list(batched([message] * 20))

    assert [len(batch) for batch in batches] == [16, 4]
    assert len(encode({"messages": batches[0]})) < 1024 * 1024


def test_adding_to_one_conversation_keeps_the_ids_of_the_next(read):
    later = {"messages": [{"role": "user", "content": "I keep bees."}]}

    assert read(lines({"messages": TALK[:1]}, later))[-1] == read(lines({"messages": TALK}, later))[-1]


def test_loading_again_adds_only_what_was_appended(client, run, tmp_path):
    long = {"role": "system", "content": "Prüfe jeden Satz. " * 2500, "id": 7}
    history = [long, *[{"role": "user", "content": "Yes."}] * 25, *TALK]
    (file := tmp_path / "chat.jsonl").write_text(lines(*history), "utf-8")

    assert run("ingest", file, "--json").json()["newMessages"] == 29
    assert run("ingest", file, "--json").json() == {"messages": 29, "newMessages": 0, "memories": 0}
    history.append({"role": "user", "content": "I keep bees on the roof."})
    (moved := tmp_path / "moved.json").write_text(json.dumps(history))
    assert run("ingest", moved, "--json").json() == {"messages": 30, "newMessages": 1, "memories": 1}

    stored = list(client.paginate(client.list_memory_store_messages, "default", scope=SCOPE))
    assert "".join(message.content for message in stored) == "".join(message["content"] for message in history)
    assert [message.message_id for message in stored[:2]] == ["7", "7#2"]


def test_ids_do_not_depend_on_how_accents_or_offsets_are_spelled(read):
    [plain] = read(lines({"role": "user", "content": "\u00c9vora", "timestamp": "2026-05-02T10:00:00Z"}))
    [other] = read(lines({"role": "user", "content": "E\u0301vora", "timestamp": "2026-05-02T15:30:00+05:30"}))

    assert plain["message_id"] == other["message_id"]


def test_output_is_utf8_in_any_locale():
    command = [sys.executable, "-c", "from dreamstore.cli.main import main; main()", "ingest", "-", "--dry-run"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}

    printed = subprocess.run(command, input="花生".encode(), env=environment, capture_output=True, check=True).stdout

    assert json.loads(printed)["content"] == "花生"

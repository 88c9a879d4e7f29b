"""The commands that go through the API."""

import json
import re
import shlex
import stat

import pytest

from tests.support.server import dreamstore

LOUD = "My [bold red]mug[/] is \x1b[31mred\x1b]0;title\x07 \x9b2J and \u202eround."


def texts(run, *options):
    return sorted(memory["text"] for memory in run("memories", "list", "--json", *options).json())


def test_a_real_server_needs_no_configuration_and_its_key_can_be_revoked(start_server, own_folder, run):
    server = start_server(own_folder)
    address = own_folder / "address.json"
    key_id = json.loads(address.read_text())["key_id"]

    assert run("add", "I take oat milk in my coffee.").code == 0
    assert "oat milk" in dreamstore("search", "What do I drink?", "--data-dir", own_folder).stdout
    assert run("doctor").code == 0
    assert (stat.S_IMODE(address.stat().st_mode), "ds_" in address.read_text()) == (0o600, False)
    run("keys", "revoke", key_id)
    assert run("search", "milk").code == 4
    server.close()
    assert run("search", "milk").code == 5
    start_server(own_folder)
    assert "oat milk" in run("search", "milk").out
    assert json.loads(address.read_text())["key_id"] != key_id


def test_search_looks_across_runs_but_not_tenants(served, run):
    run("add", "My bike is green.", "--run", "monday")
    run("add", "-", "--agent", "coach", "--meta", "topic=a=b", stdin=b"My bike has ten gears.\n")
    run("add", "My bike is stolen.", "--tenant", "other")

    def found(*options):
        return sorted(hit["unit"]["text"] for hit in run("search", "bike", "--json", *options).json()["results"])

    assert found() == ["My bike has ten gears.", "My bike is green."]
    assert found("--run", "monday") == ["My bike is green."]
    assert found("--meta", "topic=a=b") == ["My bike has ten gears."]
    assert len(texts(run, "--app", "*")) == 3
    assert "These are the first 1" in run("memories", "list", "--limit", 1).err


def test_stored_text_never_acts_on_a_terminal(served, run):
    task = run("add", LOUD, "--json").json()
    [memory_id] = task["derivedUnitIds"]
    run("add", LOUD, "--run", "again")
    run("stores", "update", "default", "--description", LOUD)

    for command in (
        ["search", "mug", "--evidence"],
        ["memories", "list"],
        ["memories", "show", memory_id],
        ["memories", "show", memory_id, "--json"],
        ["memories", "history", memory_id],
        ["memories", "delete", memory_id],
        ["stores", "list"],
        ["stores", "show", "default"],
    ):
        _, out, err = run(*command)
        assert "[bold red]mug[/]" in out + err, command
        assert not set(out + err) & set("\x1b\x07\x9b\u202e"), command
    assert run("memories", "show", memory_id, "--json").json()["text"] == LOUD


def test_exit_codes_tell_failures_apart(served, run, tmp_path):
    run("stores", "create", "notes")

    for code, command in (
        (2, ["search"]),
        (2, ["add", " "]),
        (2, ["add", "Tea.", "--tenant", ""]),
        (2, ["add", "Tea.", "--meta", "oops"]),
        (2, ["stores", "create", "no spaces"]),
        (3, ["add", "Tea.", "--store", "misspelt"]),
        (3, ["memories", "show", "absent", "--store", "notes"]),
        (4, ["stores", "create", "notes"]),
        (4, ["stores", "list", "--key", "wrong"]),
        (4, ["add", "Tea.", "--store", "notes", "--key", served.new_key("read")]),
        (5, ["stores", "list", "--data-dir", tmp_path / "empty"]),
    ):
        result = run(*command)
        assert (result.code, result.out, "Error" in result.err) == (code, "", True), command


@pytest.mark.parametrize("command", ["memories delete {}", "erase --tenant me", "stores delete default"])
def test_what_cannot_be_undone_is_confirmed(served, run, command):
    [memory_id] = run("add", "My bike is green.", "--json").json()["derivedUnitIds"]
    arguments = command.format(memory_id).split()

    assert "--yes" in run(*arguments, stdin=b"y\n").err
    assert run(*arguments, stdin=b"n\n", terminal=True).code == 1
    assert run("memories", "show", memory_id).code == 0
    assert run(*arguments, stdin=b"y\n", terminal=True).code == 0
    assert run("memories", "show", memory_id).code == 3


def test_erase_needs_its_tenant_named_and_keeps_to_it(served, run, monkeypatch):
    for tenant, conversation in (("me", "a"), ("me", "b"), ("other", "a")):
        run("add", f"I am {tenant}, and live in flat {conversation}1.", "--tenant", tenant, "--run", conversation)
    monkeypatch.setenv("DREAMSTORE_TENANT", "me")

    assert run("erase", "--yes").code == 2
    assert run("erase", "--yes", "--tenant", "me", "--run", "a", "--json").json()["erased"]["memories"] == 1
    assert texts(run, "--app", "*") == ["I am me, and live in flat b1.", "I am other, and live in flat a1."]


def test_no_variable_narrows_an_erasure(served, run, monkeypatch):
    for conversation in ("a", "b"):
        run("add", f"I live in flat {conversation}1.", "--run", conversation)
    monkeypatch.setenv("DREAMSTORE_RUN", "a")
    monkeypatch.setenv("DREAMSTORE_AGENT", "coder")

    assert run("erase", "--yes", "--tenant", "me", "--run", "").code == 2
    assert run("erase", "--yes", "--tenant", "me", "--json").json()["erased"]["memories"] == 2


def test_a_task_explains_itself_and_can_be_undone(served, run):
    assert "filler" in run("add", "Thanks!").out
    task = run("add", "My bike is green.", "--json").json()
    run("memories", "update", task["derivedUnitIds"][0], "My bike is blue.")
    other = run("add", "My cat is called Crumpet.", "--json").json()["requestId"]

    history = run("memories", "history", task["derivedUnitIds"][0], "--json").json()
    assert [state["memory"]["text"] for state in history] == ["My bike is green.", "My bike is blue."]
    assert other in run("tasks", "list", "--status", "completed").out
    assert re.search(r"ADD +new +\w+ +My cat is called Crumpet\.", run("tasks", "show", other).out)
    assert run("tasks", "retry", other).code == 4
    assert "Undid 1 change" in run("tasks", "undo", other).out
    assert texts(run) == ["My bike is blue."]


def test_files_keep_their_bytes_and_their_versions(served, run):
    first, second = "\ufeffone\r\n\x1b[0m".encode(), b"two"
    for content in (first, second, second):
        assert run("files", "write", "notes/a.md", "-", stdin=content).code == 0
    _, oldest = run("files", "versions", "notes/a.md", "--json").json()

    assert run("files", "read", "notes/a.md", "--version", oldest["versionId"]).out.encode() == first
    assert run("files", "redact", oldest["versionId"]).code == 2
    assert run("files", "redact", oldest["versionId"], "--yes").code == 0
    assert run("files", "read", "notes/a.md", "--version", oldest["versionId"]).code == 3
    run("files", "move", "notes/a.md", "b.md")
    assert run("files", "read", "/b.md").out == "two"
    assert "/b.md" in run("files", "search", "two").out
    assert "not UTF-8" in run("files", "write", "c", "-", stdin=b"\xff").err
    assert "over the limit" in run("files", "write", "c", "-", stdin=b"a" * 102_401).err
    run("files", "delete", "b.md")
    assert run("files", "list", "--json").json() == []


def test_files_work_on_a_store_of_the_original_form(client, run):
    client.create_memory_store("old", storage_mode="filemem")
    for content in (b"one", b"two"):
        run("files", "write", "a.md", "-", "--store", "old", stdin=content)

    assert run("files", "read", "a.md", "--store", "old").out == "two"
    assert len(run("files", "versions", "a.md", "--store", "old", "--json").json()) == 2


def test_the_demo_shows_search_and_a_dream_and_can_be_run_twice(served, run):
    printed = run("demo").out
    before = texts(run, "--store", "demo")
    run("demo")
    suggested = [run(*shlex.split(line)[1:]) for line in printed.splitlines() if line.startswith("  dreamstore ")]
    searched, _, dreamt, versions = suggested

    assert f"{served.url}/console" in printed
    assert texts(run, "--store", "demo") == before
    assert "Admiral Crumpet" in searched.out.splitlines()[1]
    assert len(versions.out.splitlines()) == 1 + 3
    assert "  + I am allergic to hazelnuts." in dreamt.out
    apply = dreamt.err.split("dreamstore ")[1].split()
    dream_id = apply[2]
    assert run(*apply).code == 0
    assert texts(run, "--store", "demo") == sorted(set(before))
    assert "3 applied" in run("dream", "list", "--store", "demo").out
    assert run("dream", "apply", dream_id, "absent", "--store", "demo").code == 3
    assert run("dream", "cancel", dream_id, "--store", "demo").code == 4
    assert run("dream", "undo", dream_id, "--store", "demo").code == 0
    assert texts(run, "--store", "demo") == before
    assert "skipped, undone" in run("dream", "review", dream_id, "--store", "demo").out

"""The operator's commands, as processes beside a real server."""

import json
import shutil

import pytest

from dreamstore.cli import operating, transfer
from tests.erasure.erasing import DEBT, start
from tests.maintenance.moving import exported
from tests.support.api import everywhere, scope
from tests.support.server import dreamstore


def succeeding(*arguments):
    result = dreamstore(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_store_is_exported_beside_its_server_and_imported_verified_and_reindexed(start_server, tmp_path):
    server, file, copy = start_server(), tmp_path / "notes.jsonl", tmp_path / "copy"
    server.call("CreateMemoryStore")
    server.add(DEBT)

    succeeding("export", "--data-dir", server.folder, "--store", "notes", "--output", file)
    assert succeeding("export", "--data-dir", server.folder, "--store", "notes") == file.read_text("utf-8")
    assert file.stat().st_mode & 0o077 == 0
    for command in (["import", file], ["reindex"], ["verify", "--mend"]):
        assert "stop it" in dreamstore(*command, "--data-dir", server.folder).stderr

    assert succeeding("import", file, "--data-dir", copy) == "Imported 8 records into the store notes.\n"
    (copy / "index.sqlite").unlink()
    verified = dreamstore("verify", "--data-dir", copy)
    assert (verified.returncode, "Records that the index lacks: 2." in verified.stdout) == (1, True)
    (copy / "index.sqlite").write_text("not a database")
    succeeding("reindex", "--data-dir", copy)
    assert start_server(copy).found("Bramwell") == [DEBT]


def test_a_mistyped_data_folder_is_neither_made_nor_found_in_order(tmp_path):
    for command in (["verify"], ["reindex"], ["erasures"], ["export", "--store", "notes"]):
        result = dreamstore(*command, "--data-dir", tmp_path / "dta")
        assert (result.returncode, "is not a data folder" in result.stderr) == (3, True)
    assert not (tmp_path / "dta").exists()


@pytest.mark.parametrize("backend", ["dynamodb"])
def test_a_store_is_exported_from_a_bare_dynamodb_table_such_as_a_restore_makes(service, monkeypatch, tmp_path):
    service.add(DEBT)
    monkeypatch.setenv("DREAMSTORE_TABLE_PROVIDER", "dynamodb")
    monkeypatch.setenv("DREAMSTORE_DYNAMODB_TABLE", service.wiring.settings.dynamodb_table)
    monkeypatch.setenv("DREAMSTORE_DYNAMODB_AUDIT_TABLE", "unused")

    transfer.export("notes", tmp_path / "notes.jsonl", data_dir=tmp_path / "none")

    assert (tmp_path / "notes.jsonl").read_bytes() == exported(service)


def test_progress_reaches_a_log_too(monkeypatch, capsys):
    monkeypatch.setattr(operating, "_LOGGED_EVERY_SECONDS", 0)

    with operating.counting("Importing", 3000) as advance:
        advance(1200)

    assert capsys.readouterr() == ("", "Importing: 1,200 of 3,000 records\n")


def test_the_erasures_since_a_backup_are_listed_and_can_be_repeated(start_server, tmp_path):
    first = start_server()
    first.call("CreateMemoryStore")
    first.add(DEBT)
    early = first.call("GetErasure", erasureId=start(first, scope=scope(run="old"))["erasureId"])
    first.close()
    shutil.copytree(first.folder, tmp_path / "backup")
    second = start_server()
    written = second.add("I keep bees.", scope=scope("t2"))
    since = second.task(written)["createdAt"]
    assert early["createdAt"] < since
    start(second)

    listed = succeeding("erasures", "--data-dir", second.folder, "--since", since).splitlines()

    assert [json.loads(line) for line in listed] == [{"memoryStoreName": "notes", "scope": everywhere()}]
    restored = start_server(tmp_path / "backup")
    assert restored.texts() == [DEBT]
    restored.call("EraseMemories", **json.loads(listed[0]))
    assert restored.texts() == []

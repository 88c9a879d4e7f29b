"""`dreamstore keys`."""

import json

import pytest
from typer.testing import CliRunner

from dreamstore.cli.main import app
from dreamstore.core.errors import InvalidRequest
from tests.support.api import STORE, scope
from tests.support.faults import sqlite_only
from tests.support.server import dreamstore


def keys(folder, *arguments):
    return CliRunner().invoke(app, ["keys", *arguments, "--data-dir", str(folder)], catch_exceptions=False).stdout


@sqlite_only
def test_a_key_works_within_its_role_and_confinement_until_it_is_revoked(service):
    folder = service.wiring.folder.path
    limits = ["--role", "read", "--store", STORE, "--app", "app", "--tenant", "t1"]

    made = json.loads(keys(folder, "create", "--json", *limits))

    reader = service.using(made["apiKey"])
    assert made.keys() == {"accessKeyId", "accessKeySecret", "apiKey"}
    assert reader.memories() == []
    assert reader.refused("ListMemories", scope=scope("t2")).status == 403
    assert reader.refused("AddMemories", scope=scope(), text="x").status == 403
    keys(folder, "revoke", made["accessKeyId"])
    assert reader.refused("ListMemories", scope=scope()).status == 401
    [listed] = [key for key in json.loads(keys(folder, "list", "--json")) if key["revokedAt"]]
    assert [listed[name] for name in ("role", "store", "app", "tenant")] == limits[1::2]


def test_a_key_is_an_admins_by_default_and_is_listed_without_its_secret(tmp_path):
    assert "no keys yet" in keys(tmp_path, "list")
    made = json.loads(keys(tmp_path, "create", "--json", "--app", "[/b]"))

    for listed in (keys(tmp_path, "list"), keys(tmp_path, "list", "--json")):
        assert all(shown in listed for shown in (made["accessKeyId"], "admin", "[/b]"))
        assert made["accessKeySecret"] not in listed


@pytest.mark.parametrize("limit", [("--tenant", ""), ("--app", "*"), ("--store", ""), ("--tenant", "t" * 129)])
def test_a_confinement_that_names_nothing_makes_no_key(tmp_path, limit):
    with pytest.raises(InvalidRequest, match=limit[0].removeprefix("--")):
        keys(tmp_path, "create", *limit)

    assert json.loads(keys(tmp_path, "list", "--json")) == []


def test_revoking_an_unknown_key_fails_in_one_line(tmp_path):
    result = dreamstore("keys", "revoke", "0" * 20, "--data-dir", tmp_path)

    assert (result.returncode, result.stdout) == (3, "")
    assert result.stderr.startswith("Error: key not found")

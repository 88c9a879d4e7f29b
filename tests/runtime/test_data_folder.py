"""The local data folder is private, and says when it cannot be used."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dreamstore.core.errors import Misconfigured
from dreamstore.core.settings import Settings
from dreamstore.runtime.data_folder import DataFolder
from dreamstore.runtime.local import LocalWiring


def test_all_who_open_a_new_folder_at_once_get_one_secret(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        derived = set(pool.map(lambda _: DataFolder(tmp_path / "a" / "b").secret().derive("test", "x"), range(4)))

    assert len(derived) == 1
    assert (tmp_path / "a" / "b").stat().st_mode & 0o077 == 0


def test_in_a_folder_that_others_may_read_the_files_are_private(tmp_path, embedder):
    usual = os.umask(0o022)
    try:
        with closing(LocalWiring(Settings(data_dir=tmp_path))) as wiring:
            wiring.embedder = embedder
            for part in ("tables", "index", "secret"):
                wiring.provide(part)
            modes = {file.name: file.stat().st_mode & 0o077 for file in tmp_path.iterdir() if file.suffix != ".lock"}
    finally:
        os.umask(usual)

    assert modes.keys() >= {"secret", "table.sqlite", "audit.sqlite", "index.sqlite"}
    assert [name for name, mode in modes.items() if mode] == []


@pytest.mark.parametrize("content", [b"\n", b"\xff\xfe"])
def test_a_damaged_secret_is_refused_and_not_replaced(tmp_path, content):
    (tmp_path / "secret").write_bytes(content)

    with pytest.raises(Misconfigured, match="restore it"):
        DataFolder(tmp_path).secret()

    assert (tmp_path / "secret").read_bytes() == content


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(Misconfigured, match="as the data folder"):
        DataFolder(tmp_path / "file").secret()

"""The time and memory of import, export, verify and reindex as a store grows, and how long an erasure holds up writes.

The store has one tenant, which is the hard case: one made-up run of 20 messages, repeated under other ids.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.report import markdown, progress
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.core.ids import derived_id
from dreamstore.runtime.data_folder import DataFolder

_COMMAND = Path(sys.executable).with_name("dreamstore")
_MEMORIES_A_RUN = 20
_ID = re.compile(r'(?<=")[0-9a-f]{32}(?=")')


def _seed(folder: Path) -> None:
    from benchmarks.in_process import poster, wired

    said = [{"role": "user", "content": f"Locker {number} holds marzipan."} for number in range(_MEMORIES_A_RUN)]
    scope = {"appId": "app", "tenantId": "one", "runId": "RUN"}
    with wired(folder) as wiring:
        post = poster(wiring)
        post("CreateMemoryStore", {"memoryStoreName": "notes"})
        post("AddMemories", {"memoryStoreName": "notes", "scope": scope, "messages": said, "sync": True})


def _repeat(seed: Path, runs: int, export: Path) -> int:
    header, store, head, *records, _ = seed.read_text("utf-8").splitlines(keepends=True)
    count, one_run = 2 + runs * len(records), "".join(records)
    with export.open("w", encoding="utf-8") as file:
        file.write(header + store + head)
        for run in range(runs):
            renamed = {old: derived_id(old, run) for old in _ID.findall(one_run)}
            file.write(_ID.sub(lambda old: renamed[old[0]], one_run).replace('"RUN"', f'"{run}"'))  # noqa: B023
        file.write(f'{{"end":true,"records":{count}}}\n')
    return count


def _measured(folder: Path, *arguments: str | Path) -> str:
    progress(str(arguments[0]))
    process = subprocess.Popen([_COMMAND, *arguments, "--data-dir", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"dreamstore {arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{usage.ru_utime + usage.ru_stime:.0f} s, {peak / 1e6:.0f} MB"


def _rewrite(table: Path) -> str:
    with closing(SqliteTable(table)) as opened:
        began, cpu = time.monotonic(), time.process_time()
        opened.scrub()
        return f"{time.process_time() - cpu:.1f} s ({time.monotonic() - began:.1f} s by the clock)"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.maintenance", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000], help="numbers of memories")
    sizes = parser.parse_args().sizes
    rows = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        seed, export = scratch / "seed.jsonl", scratch / "export.jsonl"
        with ProcessPoolExecutor(1) as apart:  # A child's peak memory starts from its parent's.
            apart.submit(_seed, scratch / "seed").result()
        _measured(scratch / "seed", "export", "--store", "notes", "--output", seed)
        for size in sizes:
            folder = DataFolder(scratch / str(size))
            records = _repeat(seed, size // _MEMORIES_A_RUN, export)
            commands: list[list[str | Path]] = [
                ["import", export],
                ["export", "--store", "notes"],
                ["verify"],
                ["reindex"],
            ]
            costs = [_measured(folder.path, *command) for command in commands]
            megabytes = f"{folder.table.stat().st_size / 1e6:.0f} MB"
            rows.append([f"{size:,}", f"{records:,}", megabytes, *costs, _rewrite(folder.table)])
    print("CPU time and peak resident memory\n")
    print(markdown(["Memories", "Records", "Table", "Import", "Export", "Verify", "Reindex", "Rewrite"], rows))


if __name__ == "__main__":
    main()

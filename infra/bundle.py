"""The one package of code that every function runs, built by uv for Lambda's platform, with no Docker."""

import hashlib
import re
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

from uv import find_uv_bin

from infra.environments import Architecture

ROOT = Path(__file__).parents[1]
PYTHON = "3.13"

LOCAL_ONLY = {
    *("filelock", "huggingface-hub", "onnx", "onnxruntime", "platformdirs", "safetensors", "tokenizers"),
    *("ijson", "mcp", "rich", "starlette", "typer", "uvicorn"),
}
"""Of the project's dependencies, those that serve only the local models, the local server or the command line."""

_NEVER_IMPORTED = "opensearch-protobufs"  # It would bring all of gRPC.
_SOURCES = {"dreamstore": ROOT / "shared" / "dreamstore", "functions": ROOT / "functions"}
_PLATFORMS = {"arm64": "aarch64-manylinux_2_34", "x86_64": "x86_64-manylinux_2_34"}  # Amazon Linux 2023.
_CONSTRAINTS = ROOT / "constraints.txt"


def requirements() -> list[str]:
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return [line for line in declared if re.split(r"[^\w.-]", line)[0] not in LOCAL_ONLY]


def fingerprint(architecture: Architecture) -> str:
    """Changes whenever the bundle would, so that an unchanged one is neither built nor uploaded again."""
    digest = hashlib.sha256(repr((architecture, requirements())).encode())
    for path in (Path(__file__), _CONSTRAINTS, *(path for folder in _SOURCES.values() for path in _files(folder))):
        digest.update(path.relative_to(ROOT).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def build(target: Path, architecture: Architecture) -> None:
    _install(target, architecture)
    for unused in (target / "bin", *target.glob("numpy/**/tests")):
        shutil.rmtree(unused)
    for name, folder in _SOURCES.items():
        shutil.copytree(folder, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    # Lambda cannot write .pyc files, and zipping changes the file times that they are checked against by default.
    compile_all = ["-m", "compileall", "-q", "-f", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(target)]
    _uv("run", "--no-project", "--isolated", "python", *compile_all, str(target))


def _install(target: Path, architecture: Architecture) -> None:
    with tempfile.TemporaryDirectory() as folder:
        excluded = Path(folder) / "excluded.txt"
        excluded.write_text(_NEVER_IMPORTED)
        options = {
            "target": target,
            "python-platform": _PLATFORMS[architecture],
            "only-binary": ":all:",
            "link-mode": "copy",
            "constraints": _CONSTRAINTS.as_uri(),
            "excludes": excluded.as_uri(),
        }
        _uv("pip install", *(f"--{name}={value}" for name, value in options.items()), *requirements())


def _uv(command: str, *arguments: str) -> None:
    """uv finds the runtime's version of Python on this machine, or downloads it."""
    subprocess.run([find_uv_bin(), *command.split(), "--quiet", "--python", PYTHON, *arguments], check=True)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)

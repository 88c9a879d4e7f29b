"""Where a model's files come from: a folder, or the Hugging Face hub and its cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from huggingface_hub import get_cached_repo_tree, hf_hub_download, snapshot_download
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)

from dreamstore.core.errors import Misconfigured

CONFIG = "config.json"


class UnusableModel(Exception):
    """The message gives the cause, then what mends it."""


@contextmanager
def loading(role: str, model: str) -> Iterator[None]:
    """Reports whatever goes wrong inside as `Misconfigured`."""
    try:
        yield
    except UnusableModel as error:
        raise Misconfigured(f"cannot load the {role} {model}: {error}") from error
    except Exception as error:  # The errors of onnxruntime and safetensors share no narrower base.
        raise Misconfigured(
            f"cannot load the {role} {model}: {error}. If its files are damaged, delete them and fetch them again"
        ) from error


class ModelSource(Protocol):
    @property
    def label(self) -> str:
        """A name that stays the same when the files move."""

    def find(self, name: str) -> Path | None:
        """The model's file of that name, or None if it has none."""


def open_source(model: str) -> ModelSource:
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        return _Folder(folder)
    with _downloading():
        return _cached_repository(model) or _new_repository(model)


def require(source: ModelSource, name: str) -> Path:
    if path := source.find(name):
        return path
    raise UnusableModel(f"it has no {name}. Choose a model that has one")


@dataclass(frozen=True)
class _Folder:
    path: Path
    label: str = "folder"

    def find(self, name: str) -> Path | None:
        return self.path / name if (self.path / name).is_file() else None


@dataclass(frozen=True)
class _Repository:
    label: str
    commit: str
    files: frozenset[str]

    def find(self, name: str) -> Path | None:
        if name not in self.files:
            return None
        with _downloading():
            # Given a commit and not a branch, the hub's client serves a cached file without a network call.
            return Path(hf_hub_download(self.label, name, revision=self.commit))


def _cached_repository(model: str) -> _Repository | None:
    try:
        return _repository(model, snapshot_download(model, allow_patterns=CONFIG, local_files_only=True))
    except (LocalEntryNotFoundError, CachedRepoTreeNotFoundError):
        return None


def _new_repository(model: str) -> _Repository:
    return _repository(model, snapshot_download(model, allow_patterns=CONFIG))


def _repository(model: str, snapshot: str) -> _Repository:
    commit = Path(snapshot).name
    return _Repository(model, commit, frozenset(file.path for file in get_cached_repo_tree(model, revision=commit)))


@contextmanager
def _downloading() -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise UnusableModel("it is neither a folder nor a hub name such as owner/model. Check its spelling") from error
    except RepositoryNotFoundError as error:
        raise UnusableModel(
            "it is not a folder, and the Hugging Face hub has no such model or keeps it private. "
            "Check its spelling, or set HF_TOKEN"
        ) from error
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        raise UnusableModel(
            f"it is not on this machine, and downloading it failed ({error.__cause__ or error}). "
            "Run `dreamstore fetch-models` while online, or name a folder that holds the model"
        ) from error

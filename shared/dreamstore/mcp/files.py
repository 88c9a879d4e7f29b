"""The file tools. A method's docstring is what the model reads about the tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from dreamstore.client import InvalidRequest
from dreamstore.client._defaults import unless_unmade
from dreamstore.client._folder import Folder
from dreamstore.client.models import ScopeInput
from dreamstore.mcp.memories import Connected

FilePath = Annotated[str, Field(description="Such as /notes/plan.md.")]


class Paths(BaseModel):
    paths: list[str] = []


class Match(BaseModel):
    path: str
    summary: str
    score: float


class Matches(BaseModel):
    files: list[Match] = []
    warnings: list[str] = []


@dataclass(frozen=True)
class FileTools:
    connected: Connected
    store: str
    home: ScopeInput

    def list_files(self, directory: str = "/") -> Paths:
        """List the memory files below a directory. They are in the memory service, not on the user's disk."""
        with self._folder() as folder, unless_unmade(self.store):
            return Paths(paths=[file.path for file in folder.files(directory)])
        return Paths()

    def read_file(self, path: FilePath) -> str:
        """Read a memory file."""
        with self._folder() as folder:
            return folder.read(path).content or ""

    def search_files(self, query: str, limit: Annotated[int, Field(ge=1, le=50)] = 10) -> Matches:
        """Find memory files by meaning and by keyword, best match first."""
        with self._folder() as folder, unless_unmade(self.store):
            found = folder.search(query, limit)
            files = [Match.model_validate(hit, from_attributes=True) for hit in found.items]
            return Matches(files=files, warnings=found.warnings or [])
        return Matches()

    def write_file(self, path: FilePath, content: str) -> str:
        """Create a memory file, or replace all of its content. A file holds up to 100 KB of text."""
        with self._folder() as folder:
            return f"Wrote {folder.write(path, content).path}."

    def edit_file(self, path: FilePath, old_text: Annotated[str, Field(min_length=1)], new_text: str) -> str:
        """Replace one passage of a memory file. `old_text` must occur in it exactly once."""
        with self._folder() as folder:
            file = folder.read(path)
            content = file.content or ""
            if old_text not in content:
                raise InvalidRequest("old_text is not in the file: read the file again")
            if content.find(old_text) != content.rfind(old_text):
                raise InvalidRequest("old_text is in the file more than once: give more of the text around it")
            return f"Edited {folder.change(file, content=content.replace(old_text, new_text)).path}."

    def move_file(self, path: FilePath, new_path: FilePath) -> str:
        """Rename a memory file, to a path that is free."""
        with self._folder() as folder:
            return f"Moved to {folder.change(folder.read(path), path=new_path).path}."

    def delete_file(self, path: FilePath) -> str:
        """Delete a memory file. The user can still see its earlier versions."""
        with self._folder() as folder:
            folder.delete(path)
        return "Deleted."

    @contextmanager
    def _folder(self) -> Iterator[Folder]:
        with self.connected() as client:
            yield Folder(client, self.store, self.home)

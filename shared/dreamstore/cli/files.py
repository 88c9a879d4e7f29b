"""`dreamstore files`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dreamstore.cli import output
from dreamstore.cli.options import AsJson, InFiles, Limit, Yes, with_options
from dreamstore.core.errors import InvalidRequest, NotFound
from dreamstore.features.files.limits import MAX_CONTENT_BYTES

if TYPE_CHECKING:
    from dreamstore.client._folder import Folder

app = typer.Typer(help="Read and write an agent's text files, and their versions.", no_args_is_help=True)

FilePath = Annotated[str, typer.Argument(help="The path in the store, such as /notes/plan.md.")]


@app.command("list")
@with_options
def list_all(
    at: InFiles,
    directory: Annotated[str, typer.Argument(help="Only the files below this.")] = "/",
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List a scope's files."""
    output.listing(
        _folder(at).files(directory),
        {
            "Bytes": lambda file: file.content_size_bytes,
            "Changed (UTC)": lambda file: output.minute(file.updated_at or ""),
            "Path": lambda file: file.path,
        },
        as_json,
        limit=limit,
        empty="There are no files here.",
    )


@app.command()
@with_options
def read(
    at: InFiles,
    path: FilePath,
    version: Annotated[str | None, typer.Option(help="A version's id, from `files versions`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a file. A pipe gets its exact bytes."""
    folder = _folder(at)
    if version and not any(known.version_id == version for known in folder.versions(path)):
        raise NotFound(f"{path} has no version {version}")
    file = (
        at.client.get_item_version(at.store, scope=at.exact, version_id=version, view="full")
        if version
        else folder.read(path)
    )
    if as_json:
        output.print_json(file)
    elif file.content is None:
        raise NotFound("this version has no content: it records a deletion, or was redacted")
    elif sys.stdout.isatty():
        output.say(file.content.removesuffix("\n"))
    else:
        sys.stdout.buffer.write(file.content.encode())


@app.command()
@with_options
def write(
    at: InFiles,
    path: FilePath,
    source: Annotated[typer.FileBinaryRead, typer.Argument(help="A local UTF-8 file, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Create a file, or replace its content. The old content stays as a version."""
    if len(content := source.read(MAX_CONTENT_BYTES + 1)) > MAX_CONTENT_BYTES:
        raise InvalidRequest(f"{source.name} is over the limit of {MAX_CONTENT_BYTES} bytes")
    try:
        file = _folder(at).write(path, content.decode())
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"{source.name} is not UTF-8 text, at byte {error.start}") from error
    output.report(file, as_json, f"Wrote {output.counted(len(content), 'byte')} to {file.path}.")


@app.command()
@with_options
def move(at: InFiles, path: FilePath, new_path: FilePath, as_json: AsJson = False) -> None:
    """Rename a file, to a path that is free."""
    folder = _folder(at)
    file = folder.change(folder.read(path), path=new_path)
    output.report(file, as_json, f"Moved to {file.path}.")


@app.command()
@with_options
def delete(at: InFiles, path: FilePath, as_json: AsJson = False) -> None:
    """Delete a file. Its versions are kept."""
    output.report(_folder(at).delete(path), as_json, f"Deleted {path}. Its versions are kept.")


@app.command()
@with_options
def versions(at: InFiles, path: FilePath, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the versions made at a path, newest first."""
    output.listing(
        _folder(at).versions(path),
        {
            "Version": lambda version: version.version_id,
            "Made (UTC)": lambda version: output.minute(version.created_at),
            "Bytes": lambda version: version.content_size_bytes,
            "Change": lambda version: version.operation + (", redacted" if version.redacted else ""),
        },
        as_json,
        limit=limit,
        empty="There are no versions at this path.",
    )


@app.command()
@with_options
def redact(
    at: InFiles,
    version: Annotated[str, typer.Argument(help="A version's id.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Remove the content of one version for good."""
    known = at.client.get_item_version(at.store, scope=at.exact, version_id=version, view="basic")
    output.confirm(f"remove the content of {known.path} as it was at {output.minute(known.created_at)} UTC", yes)
    redacted = at.client.redact_item_version(at.store, scope=at.exact, version_id=version)
    output.report(redacted, as_json, f"Redacted {version}.")


@app.command()
@with_options
def search(
    at: InFiles,
    query: Annotated[str, typer.Argument(help="A question, or keywords.")],
    limit: Annotated[int, typer.Option(min=1, max=50, help="The most results.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Find files by meaning and by keyword."""
    found = _folder(at).search(query, limit)
    output.listing(
        found.items,
        {"Score": lambda hit: f"{hit.score:.2f}", "Path": lambda hit: hit.path, "Summary": lambda hit: hit.summary},
        as_json,
        empty="Nothing was found.",
    )
    output.warn(found.warnings)


def _folder(at: InFiles) -> "Folder":
    from dreamstore.client._folder import Folder

    return Folder(at.client, at.store, at.exact)

"""Writing files so that a failed or killed run loses nothing."""

import os
import re
import secrets
import shutil
import socket
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rayprint.errors import RayprintError

PathLike = str | os.PathLike[str]

_MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_PARTIAL = re.compile(rf"\..*\.{_MACHINE}-(\d{{1,9}})-[0-9a-f]{{8}}\.partial")
_INPUT_SUFFIXES = frozenset(
    ".yaml .yml .h5 .hdf5 .csv .xlsx .parquet .npz .p2m .ifc .dxf .obj .gltf .glb .ply .stl .xml .py".split()  # noqa: SIM905
)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds.

    The temporary name ends in `.partial`, so writers that go by the suffix must be told the format.
    """
    target = Path(path)
    _require_plain_file(target)
    try:
        with scratch_path(target.parent, target.name) as partial:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(target)
    except OSError as error:
        raise _write_failure(target, error) from error


@contextmanager
def atomic_files(folder: PathLike, *, main: Container[str] = (), stale: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose entries replace those of `folder` together, and only if the block succeeds.

    The `stale` entries of an earlier run go too. Nothing new arrives until all the old has left, and the entry with a
    stem in `main` leaves first and arrives last. So even a kill leaves no mixture, and no part that passes for a whole.
    """
    _require_folder(target := Path(folder))
    try:
        with scratch_path(target, "files") as scratch:
            new, old = scratch / "new", scratch / "old"
            new.mkdir(parents=True)
            old.mkdir()
            yield new
            arriving = sorted(new.iterdir(), key=lambda entry: (entry.stem in main, entry.name))
            for entry in arriving:
                (_require_plain_file if entry.is_file() else _require_folder)(target / entry.name)
            with _locked(target):
                leaving = dict.fromkeys([*(target / entry.name for entry in reversed(arriving)), *stale])
                moves = [(path, old / path.name) for path in leaving if os.path.lexists(path)]
                _move_all(moves + [(entry, target / entry.name) for entry in arriving])
    except (OSError, RayprintError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        raise _write_failure(target, cause) from error  # The user's folder, not the hidden one.


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")


def _write_failure(path: PathLike, error: OSError) -> RayprintError:
    reason = os.strerror(error.errno) if error.errno else str(error)
    return RayprintError(f"Cannot write {path}: {reason}.")


@contextmanager
def scratch_path(folder: Path, label: str) -> Iterator[Path]:
    """Yield an unused, hidden path in `folder`, and then remove whatever is there.

    Its name holds the machine and the process, so the next writer can clear away what a killed one left.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(PermissionError):  # A drop box can be written to, but not listed.
        for entry in folder.iterdir():
            if (writer := _PARTIAL.fullmatch(entry.name)) and _has_ended(int(writer[1])):
                _remove(entry)
    path = folder / f".{label[:50]}.{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}.partial"
    try:
        yield path
    finally:
        _remove(path)


def check_output(output: PathLike | None, *inputs: object, suffixes: tuple[str, ...] = ()) -> None:
    """Stop before the work, not after it, if the file `output` cannot or must not be written.

    `suffixes` are the usual ones of what is written. One that promises another format is a slip, such as swapped
    arguments, which would destroy a scene or a survey.
    """
    if output is None:
        return
    refuse_overwrite(output, *inputs)
    _require_plain_file(target := Path(output))
    if (suffix := target.suffix.lower()) in _INPUT_SUFFIXES - set(suffixes):
        remedy = f"End its name with {suffixes[0]}" if suffixes else "Choose another name"
        raise RayprintError(f"{output}: What this command writes is not a {suffix} file. {remedy}.")
    if target.exists() and any(_same_file(target.parent, source) for source in inputs):
        raise RayprintError(f"{output} is a file of the input folder. Choose another output name.")
    folder = next(parent for parent in target.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        problem = "is read-only" if folder.is_dir() else "is a file, not a folder"
        raise RayprintError(f"Cannot write {output}: {folder} {problem}. Choose another output.")


def refuse_overwrite(output: PathLike | None, *inputs: object) -> None:
    """Stop before `output` replaces one of the files among `inputs`."""
    if output is not None and any(_same_file(output, source) for source in inputs):
        raise RayprintError(f"{output} is also the input. Choose another output name.")


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of `source`, if it is a file, before the mistakes that the block finds."""
    try:
        yield
    except RayprintError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise RayprintError(f"{source}: {error}") from error


def safe_name(text: str) -> str:
    """A user's label as one part of a file name: no separators, no leading dot, any script."""
    return re.sub(r"[^\w\-]+", "_", text)[:60] or "_"


def _same_file(path: PathLike, other: object) -> bool:
    if isinstance(other, list | tuple):
        return any(_same_file(path, one) for one in other)
    # realpath also sees through new/../file, where the folder is yet to be made.
    with suppress(OSError):
        return isinstance(other, str | os.PathLike) and Path(os.path.realpath(path)).samefile(other)
    return False


def _require_plain_file(target: Path) -> None:
    """Renaming a file onto a device or a pipe, such as /dev/null, would replace that too."""
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "a device or a pipe"
        raise RayprintError(f"{target} is {kind}. Give the name of a file to write.")


def _require_folder(target: Path) -> None:
    if target.exists() and not target.is_dir():
        raise RayprintError(f"{target} is a file. Move it, or give another folder to write into.")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    import filelock  # Slow to load.

    with filelock.FileLock(path := folder / ".rayprint.lock"):
        try:
            yield
        finally:
            _remove(path)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """All, or after an error or Ctrl-C none."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                target.rename(source)
        raise


def _has_ended(process_id: int) -> bool:
    if os.name != "posix":  # Elsewhere the signal below would end the process.
        return False
    try:
        os.kill(process_id, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()

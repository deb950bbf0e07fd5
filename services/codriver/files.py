"""Reading files within a size limit, and writing them whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from codriver import limits
from codriver.errors import BadInput


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        limits.enforce(f"{path}: size in bytes", path.stat().st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def read_text(path: Path, limit: int) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def check_writable(path: Path, *, folder: bool) -> None:
    """Refuse an output path before the work starts, rather than after it."""
    if path.exists() and path.is_dir() != folder:
        raise BadInput(f"{path}: is a {'file, not a folder' if folder else 'folder, not a file'}")
    home = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not (home == path or home.is_dir()) or not os.access(home, os.W_OK):
        raise BadInput(f"{path}: cannot be written, because of {home}")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    scratch.touch(mode)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    with replacing(path, mode) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)

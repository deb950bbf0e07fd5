"""The folder given as --data: the database, the tokens, and where the server is listening."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
from pydantic import BaseModel, Field

from codriver import files
from codriver.documents import read_json
from codriver.errors import BadInput


class Tokens(BaseModel):
    api_token: str = Field(min_length=1)
    teacher_token: str = Field(min_length=1)


class Listening(BaseModel):
    http: str
    grpc: str


class Purpose(BaseModel):
    """What the stored weights and turns were made for."""

    preset: str
    slots: tuple[str, ...]
    actions: tuple[str, ...]


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "codriver.db"
        self.tokens_file = path / "tokens.json"
        self._listening = path / "listening.json"
        self._purpose = path / "task.json"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """One server to a folder. The system frees the lock however its holder dies."""
        files.check_writable(self.path, folder=True)
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / "lock", timeout=0).acquire()
        except filelock.Timeout as error:
            raise BadInput(f"--data: another codriver is serving from {self.path}") from error
        with held:
            try:
                yield
            finally:
                self._listening.unlink(missing_ok=True)

    def dedicate(self, purpose: Purpose) -> None:
        if not self._purpose.exists():
            files.write(self._purpose, purpose.model_dump_json())
        elif (stored := read_json(self._purpose, Purpose)) != purpose:
            changed = ", ".join(sorted({*stored.actions} ^ {*purpose.actions}))
            raise BadInput(
                f"--data: {self.path} was learned with --preset {stored.preset} and the slots "
                f"{', '.join(stored.slots)}; now these actions differ: {changed}. "
                "Go back to that domain and preset, or start a new --data folder"
            )

    def tokens(self, api_token: str | None, teacher_token: str | None) -> Tokens:
        """Given tokens win, and are never written down. The others are made on first start."""
        if not self.tokens_file.exists():
            made = {name: secrets.token_urlsafe(32) for name in Tokens.model_fields}
            files.write(self.tokens_file, json.dumps(made, indent=2) + "\n", 0o600)
        stored = read_json(self.tokens_file, Tokens)
        return Tokens(
            api_token=api_token or stored.api_token,
            teacher_token=teacher_token or stored.teacher_token,
        )

    def stored_api_token(self) -> str | None:
        return read_json(self.tokens_file, Tokens).api_token if self.tokens_file.exists() else None

    def announce(self, listening: Listening) -> None:
        files.write(self._listening, listening.model_dump_json())

    def listening(self) -> Listening | None:
        """Where the server is, if one is running from this folder."""
        if not self._listening.exists():
            return None
        try:
            with filelock.FileLock(self.path / "lock", timeout=0):
                return None  # The file was left by a server that was killed.
        except filelock.Timeout:
            return read_json(self._listening, Listening)

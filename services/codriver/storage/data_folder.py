"""The folder given as --data: the database, the tokens, and where the server is listening."""

import json
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import filelock
from pydantic import BaseModel, Field

from codriver import files
from codriver.documents import read_json
from codriver.errors import BadInput
from codriver.settings import Settings

CONSOLE = "/console"
DATABASE_FILES = ("codriver.db", "codriver.db-wal", "codriver.db-shm")


class Tokens(BaseModel):
    api_token: str = Field(min_length=1)
    teacher_token: str = Field(min_length=1)


class Listening(BaseModel):
    http: str
    grpc: str
    tls: bool = False
    # Only `make up` has these: the simulator's address, and the settings that reach its servers.
    simulator: str | None = None
    cluster: dict[str, str] = {}

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.http}"

    def banner(self, settings: Settings, *, to_terminal: bool) -> str:
        """The link signs the owner in only on a terminal, since anything else may be a log."""
        folder, link = DataFolder(settings.data), f"{self.url}{CONSOLE}/"
        if settings.teacher_token:
            link += "  (sign in with your teacher token)"
        elif to_terminal and (tokens := folder.stored_tokens()):
            link += f"#key={quote(tokens.teacher_token)}"
        else:
            link += f"  (sign in with the teacher_token in {folder.tokens_file})"
        return (
            f"  HTTP     {self.url}\n"
            f"  gRPC     {self.grpc}\n"
            f"  Token    {'as you gave it' if settings.api_token else folder.tokens_file}\n"
            f"  Console  {link}"
        )


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / DATABASE_FILES[0]
        self.stack = path / "stack"
        self.tokens_file = path / "tokens.json"
        self.used = path / "used"  # Shows that a database is missing, rather than yet to be made.
        self.suspect = path / "suspect"  # Has the next start read the whole database.
        self._listening = path / "listening.json"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """One server to a folder. The system frees the lock however its holder dies."""
        files.check_writable(self.path, folder=True)
        files.make_folder(self.path, 0o700)
        try:
            held = filelock.FileLock(self.path / "lock", timeout=0).acquire()
        except filelock.Timeout as error:
            raise BadInput(f"--data: another codriver is serving from {self.path}") from error
        with held:
            try:
                yield
            finally:
                self._listening.unlink(missing_ok=True)

    def had_database(self) -> bool:
        """Older folders lack `used`. `serve` made their tokens last, and `service` has no lock."""
        names = {file.name for file in self.path.glob("*")}
        served = {"lock", "tokens.lock"} <= names and self.stack.name not in names
        return served or self.used.name in names or bool(names & {*DATABASE_FILES})

    def tokens(self, api_token: str | None, teacher_token: str | None) -> Tokens:
        """Given tokens win, and are never written down. The others are made on first start."""
        if api_token and teacher_token:
            return Tokens(api_token=api_token, teacher_token=teacher_token)
        if not self.tokens_file.exists():
            files.check_writable(self.path, folder=True)
            files.make_folder(self.path, 0o700)
            with filelock.FileLock(self.path / "tokens.lock"):  # Services may start together.
                if not self.tokens_file.exists():
                    made = {name: secrets.token_urlsafe(32) for name in Tokens.model_fields}
                    files.write(self.tokens_file, json.dumps(made, indent=2) + "\n", 0o600)
        stored = read_json(self.tokens_file, Tokens)
        return Tokens(
            api_token=api_token or stored.api_token,
            teacher_token=teacher_token or stored.teacher_token,
        )

    def stored_tokens(self) -> Tokens | None:
        return read_json(self.tokens_file, Tokens) if self.tokens_file.exists() else None

    def set_aside(self, *names: str) -> Path | None:
        """Move these files to a new folder inside this one, and return it if there were any."""
        if not (present := [name for name in names if (self.path / name).exists()]):
            return None
        prefix = time.strftime("replaced-%Y%m%d-%H%M%S-", time.gmtime())
        aside = Path(tempfile.mkdtemp(prefix=prefix, dir=self.path))
        for name in present:
            (self.path / name).rename(aside / name)
        files.sync(aside)
        files.sync(self.path)
        return aside

    def announce(self, listening: Listening) -> None:
        files.write(self._listening, listening.model_dump_json(exclude_defaults=True), 0o600)

    def listening(self) -> Listening | None:
        """Where the server is, if one is running from this folder."""
        if not self._listening.exists():
            return None
        try:
            with filelock.FileLock(self.path / "lock", timeout=0):
                return None  # The file was left by a server that was killed.
        except filelock.Timeout:
            return read_json(self._listening, Listening)

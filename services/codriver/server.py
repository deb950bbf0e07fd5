"""`codriver serve` inside another program."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import uvloop

from codriver import bootstrap
from codriver.client import Client
from codriver.domain.custom_search import Search, with_search
from codriver.domain.domain import Domain
from codriver.errors import BadInput, OutOfOrder
from codriver.settings import CUSTOM, SERVING, Settings
from codriver.storage.data_folder import CONSOLE
from codriver.teacher.custom_teacher import Teacher
from codriver.understanding.custom_reader import Reader


class Server:
    """The learning system, with its API and console, on threads of this process.

    `settings` are those of `codriver serve`, such as data="state" or http=":0". `teacher` is what
    --teacher takes, or an object, or a list of those to try in turn. See docs/library.md.
    """

    url: str  # These are set once it has started.
    grpc: str
    console_url: str  # It signs the owner in, so keep it out of logs.
    api_token: str
    teacher_token: str

    def __init__(
        self,
        domain: Domain,
        *,
        teacher: str | Path | Teacher | Sequence[str | Path | Teacher] = Settings.teacher,
        reader: Reader | None = None,
        search: Search | None = None,
        **settings: Any,
    ) -> None:
        for name in settings:
            if name not in SERVING or name.startswith("log_"):
                raise BadInput(f"{name}: not a setting of a Server; docs/reference.md lists them")
        given = teacher if isinstance(teacher, list | tuple) else [teacher]
        chain = [str(each) if isinstance(each, Path) else each for each in given]
        objects: list[Any] = [each for each in chain if not isinstance(each, str)]
        if len(objects) > 1 or None in objects or not chain:
            raise BadInput("teacher: give a name, an object, or a list with at most one object")
        if reader is not None and settings.get("rasa_url"):
            raise BadInput("reader and rasa_url: give one of them")
        names = ",".join(each if isinstance(each, str) else CUSTOM for each in chain)
        self._settings = Settings(**settings, teacher=names)
        self._overrides = bootstrap.Overrides(
            with_search(domain, None), next(iter(objects), None), reader, search
        )
        self._running: tuple[threading.Thread, Future[None]] | None = None

    def start(self) -> Self:
        """Returns once it can answer a turn."""
        if self._running:
            raise OutOfOrder("this server is running already")
        started, stop = Future[None](), Future[None]()
        thread = threading.Thread(target=self._run, args=(started, stop), daemon=True)
        self._running = thread, stop
        thread.start()
        try:
            started.result()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self) -> None:
        """Finishes the turns in hand, saves what has been learned, and frees ports and folder."""
        if self._running:
            (thread, stop), self._running = self._running, None
            stop.set_result(None)
            thread.join()

    def client(self, **options: Any) -> Client:
        if not self._running:
            raise OutOfOrder("this server is not running; call start() first")
        return Client(self.url, self.api_token, **options)

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _run(self, started: Future[None], stop: Future[None]) -> None:
        try:
            uvloop.run(self._serve(started, stop))
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    async def _serve(self, started: Future[None], stop: Future[None]) -> None:
        async with bootstrap.serve(self._settings, self._overrides) as system:
            self.url, self.grpc = system.listening.url, system.listening.grpc
            self.api_token, self.teacher_token = (
                system.tokens.api_token,
                system.tokens.teacher_token,
            )
            self.console_url = f"{self.url}{CONSOLE}/#key={quote(self.teacher_token)}"
            started.set_result(None)
            await asyncio.wrap_future(stop)

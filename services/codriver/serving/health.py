"""What the servers ask of their process: how well it is, and when its writes are durable."""

from collections.abc import Awaitable, Callable
from typing import Protocol

#: Waits until the store's writes are on the disk. A server does so before each response, which also
#: covers a retry, a transcript, and any route that is added later.
Synced = Callable[[], Awaitable[None]]


class HealthChecks(Protocol):
    def ready(self) -> bool:
        """This process can do its part in a turn."""

    def alive(self) -> bool:
        """Restarting this process would mend nothing."""

    def answering(self) -> bool:
        """A turn's whole path is working."""

    def not_learning(self) -> str:
        """Why learning and the brake have stopped, if they have."""

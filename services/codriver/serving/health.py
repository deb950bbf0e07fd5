"""What a process can say of its own health and the system's."""

from typing import Protocol


class HealthChecks(Protocol):
    def ready(self) -> bool:
        """This process can do its part in a turn."""

    def alive(self) -> bool:
        """Restarting this process would mend nothing."""

    def answering(self) -> bool:
        """A turn's whole path is working."""

    def not_learning(self) -> str:
        """Why learning and the brake have stopped, if they have."""

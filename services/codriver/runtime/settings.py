"""The settings of a running system, with their defaults. This imports nothing heavy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from codriver.errors import BadInput

DEFAULT_BUDGET = 1_500
HUMAN = "human"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """HOST:PORT. With no host it is loopback; port 0 takes a free one."""
        host, _, port = text.rpartition(":")
        if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65_535):
            raise BadInput(f"'{text}' is not HOST:PORT")
        return cls(host.strip("[]") or "127.0.0.1", int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Settings:
    domain: Path | None = None
    data: Path = Path("codriver-data")
    http: str = "127.0.0.1:8080"
    grpc: str = "127.0.0.1:50051"
    preset: str = "default"
    strategy: str = "guided"
    ask: str | None = None  # None leaves it to the strategy.
    teacher: str = "rules"
    budget: int | None = None  # None keeps the stored total, or starts with DEFAULT_BUDGET.
    seed: int = 0
    fallback: bool = True
    lock_step: bool = False
    turn_deadline: float = 20.0
    teacher_wait: float = 15.0
    idle_timeout: float = 1_800.0
    max_open_dialogues: int = 10_000
    publish_interval: float = 1.0
    api_token: str | None = field(default=None, repr=False)
    teacher_token: str | None = field(default=None, repr=False)

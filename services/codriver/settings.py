"""The settings of a running system, with their defaults. This imports nothing heavy."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from codriver.errors import BadInput

DEFAULT_BUDGET = 1_500
HUMAN, LLM = "human", "llm"
SERVICES = ("gateway", "tracker", "policy", "teacher", "learner", "simulator")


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


class Certificate(NamedTuple):
    chain: Path
    key: Path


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
    trials: float = 0.1
    share: float = 0.0
    lock_step: bool = False
    turn_deadline: float = 20.0
    teacher_wait: float = 15.0
    idle_timeout: float = 1_800.0
    max_open_dialogues: int = 10_000
    publish_interval: float = 1.0
    api_token: str | None = field(default=None, repr=False)
    teacher_token: str | None = field(default=None, repr=False)
    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: str | None = field(default=None, repr=False)
    rasa_url: str | None = field(default=None, repr=False)
    rasa_token: str | None = field(default=None, repr=False)
    whisper: bool = False
    whisper_model: str = "openai/whisper-base"
    transcribe_url: str | None = None
    transcribe_model: str | None = None
    transcribe_language: str = "en"
    transcribe_key: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    metrics: str | None = None
    health: str | None = None
    log_format: str | None = None  # None is text for `serve`, and JSON for `service`.
    log_level: str = "warning"
    kafka: str | None = None
    kafka_tls: bool = False
    kafka_ca: Path | None = None
    kafka_user: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_mechanism: str = "PLAIN"
    redis: str | None = field(default=None, repr=False)
    redis_password: str | None = field(default=None, repr=False)
    redis_ca: Path | None = None
    prefix: str = "codriver"
    partitions: int = 6
    grpc_tls: bool = False
    grpc_ca: Path | None = None
    # Not a setting. For each, 0 if it is the default, and more the more firmly it was given.
    given: Mapping[str, int] = field(default_factory=Counter, repr=False)

    def __post_init__(self) -> None:
        if bool(self.transcribe_url) != bool(self.transcribe_model):
            raise BadInput("--transcribe-url and --transcribe-model: give both, or neither")
        if self.whisper and self.transcribe_url:
            raise BadInput("--whisper and --transcribe-url: give one of them")

    def certificate(self) -> Certificate | None:
        if self.tls_cert is None and self.tls_key is None:
            return None
        if self.tls_cert is None or self.tls_key is None:
            raise BadInput("--tls-cert and --tls-key: give both, or neither")

        import ssl

        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, "")
        except OSError as error:
            problem = "not a PEM certificate with its unencrypted key"
            raise BadInput(f"--tls-cert and --tls-key: {problem} ({error.strerror})") from error
        return Certificate(self.tls_cert, self.tls_key)

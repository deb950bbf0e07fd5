"""Every setting, with its default, its check and its help. This imports nothing heavy."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from codriver.errors import BadInput
from codriver.models.strategies import ASKS, DEFAULT_STRATEGY, STRATEGIES

DEFAULT_BUDGET = 1_500
LARGEST = 2**31 - 1
HUMAN, LLM = "human", "llm"
CUSTOM = "(custom)"  # A teacher that is given as an object. No login can have this name.
SERVICES = ("gateway", "tracker", "policy", "teacher", "learner", "simulator")
STORED = "  [default: from tokens.json in --data]"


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


class Kind(NamedTuple):
    metavar: str | None
    allows: Callable[[Any], object] = lambda value: True
    advice: str = ""  # For a value that it does not allow, which stands for {}.
    choices: tuple[str, ...] = ()  # In any letter case.


def _count(least: int, most: int = LARGEST) -> Kind:
    return Kind("N", lambda n: least <= n <= most, f"{{}} is not in the range {least} to {most:,}")


def _one_of(*choices: str, metavar: str = "") -> Kind:
    advice = f"'{{}}' is not one of {', '.join(choices)}"
    return Kind(metavar or "|".join(choices), choices.__contains__, advice, choices)


def _like(pattern: str, metavar: str, advice: str) -> Kind:
    return Kind(metavar, re.compile(pattern).fullmatch, advice)


def _is_preset(name: str) -> object:
    from codriver.dialogue.task import preset_named

    return preset_named(name)


SWITCH, NAME, TEXT, FOLDER = map(Kind, (None, "NAME", "TEXT", "DIR"))
URL = _like("(?i)https?://.+", "URL", "give a URL with http:// or https://")
ADDRESS = Kind("HOST:PORT", Address.parse)
FILE = Kind("FILE", Path.is_file, "'{}' is not a file")
SECONDS = Kind("SECONDS", lambda seconds: 0 < seconds < 1e9, "give a number of seconds above 0")
SHARE = Kind("0..1", lambda share: 0 <= share <= 1, "{} is not in the range 0 to 1")
TOKEN = _like("[!-~]+", "TOKEN", "a token is printable ASCII, without spaces")
LANGUAGE = _like("[a-z]{2,3}|auto", "CODE", "give a code in lower case, such as en, or auto")
PREFIX = _like(
    "[a-z0-9][a-z0-9-]{0,62}", "NAME", "give up to 63 lower-case letters, digits and hyphens"
)


def _setting(default: object, kind: Kind, help: str, *, secret: bool = False) -> Any:
    shown = not (secret or kind is TOKEN)
    return field(default=default, repr=shown, metadata={"kind": kind, "help": help})


@dataclass(frozen=True)
class Settings:
    domain: Path | None = _setting(None, FOLDER, "A domain.  [default: the built-in restaurants]")
    data: Path = _setting(Path("codriver-data"), FOLDER, "Where the system keeps its state.")
    strategy: str = _setting(DEFAULT_STRATEGY, _one_of(*STRATEGIES), "How the student is taught.")
    ask: str | None = _setting(
        None,
        _one_of(*ASKS, metavar="WHEN"),
        f"When to ask: {', '.join(ASKS)}.  [default: as the strategy does]",
    )
    preset: str = _setting("default", Kind("NAME", _is_preset), "The action set: default or paper.")
    seed: int = _setting(0, _count(0), "Fixes every random draw.")
    fallback: bool = _setting(
        True, SWITCH, "Let the rules answer where the student is not trusted."
    )
    http: str = _setting("127.0.0.1:8080", ADDRESS, "The HTTP address.")
    grpc: str = _setting("127.0.0.1:50051", ADDRESS, "The system's gRPC address.")
    teacher: str = _setting(
        "rules", NAME, "rules, paper, human, llm or a weights file; or several, as human,llm."
    )
    budget: int | None = _setting(  # None keeps the stored total.
        None, _count(0), f"Turns that may be taught, in all.  [default: at first {DEFAULT_BUDGET}]"
    )
    trials: float = _setting(0.1, SHARE, "The most callers who meet a departure that is on trial.")
    share: float = _setting(0.0, SHARE, "Of shadow dialogues, the share that codriver answers.")
    lock_step: bool = _setting(False, SWITCH, "Learn between simulated calls, as `train` does.")
    turn_deadline: float = _setting(20.0, SECONDS, "How long a turn may take.")
    teacher_wait: float = _setting(15.0, SECONDS, "How long a person or a program has to answer.")
    idle_timeout: float = _setting(1_800.0, SECONDS, "When a silent dialogue is ended.")
    publish_interval: float = _setting(1.0, SECONDS, "The least time between policy versions.")
    max_open_dialogues: int = _setting(10_000, _count(1), "More are refused.")
    api_token: str | None = _setting(None, TOKEN, f"The front ends' token.{STORED}")
    teacher_token: str | None = _setting(None, TOKEN, f"The owner's token.{STORED}")
    llm_url: str | None = _setting(None, URL, "An OpenAI-compatible API, up to and with its /v1.")
    llm_model: str | None = _setting(None, NAME, "The model to ask there.")
    llm_key: str | None = _setting(None, TOKEN, "Its key, if it needs one.")
    rasa_url: str | None = _setting(None, URL, "A Rasa server, to read text for us.", secret=True)
    rasa_token: str | None = _setting(None, TOKEN, "Its --auth-token, if it has one.")
    whisper: bool = _setting(False, SWITCH, "Transcribe audio here. Needs codriver[speech].")
    whisper_model: str = _setting("openai/whisper-base", NAME, "A folder, or a Hugging Face name.")
    transcribe_url: str | None = _setting(None, URL, "Send audio to this OpenAI-compatible API.")
    transcribe_model: str | None = _setting(None, NAME, "The model to ask there.")
    transcribe_language: str = _setting("en", LANGUAGE, "The callers' ISO 639-1 code, or auto.")
    transcribe_key: str | None = _setting(None, TOKEN, "Its key, if it needs one.")
    tls_cert: Path | None = _setting(None, FILE, "Serve TLS with this PEM chain.")
    tls_key: Path | None = _setting(None, FILE, "The certificate's key.")
    metrics: str | None = _setting(None, ADDRESS, "Serve Prometheus metrics here.")
    health: str | None = _setting(None, ADDRESS, "Serve gRPC health alone here, for probes.")
    log_format: str | None = _setting(
        None, _one_of("text", "json"), "[default: json for `service`, else text]"
    )
    log_level: str = _setting(
        "warning", _one_of("debug", "info", "warning", "error"), "The least that is logged."
    )
    kafka: str | None = _setting(None, Kind("HOST:PORT,..."), "Kafka's bootstrap servers.")
    kafka_tls: bool = _setting(False, SWITCH, "Reach Kafka over TLS.")
    kafka_ca: Path | None = _setting(None, FILE, "Use TLS, and trust this CA.")
    kafka_user: str | None = _setting(None, NAME, "Sign in with SASL as this user.")
    kafka_password: str | None = _setting(None, TEXT, "That user's password.", secret=True)
    kafka_mechanism: str = _setting(
        "PLAIN", _one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), "SASL's."
    )
    prefix: str = _setting("codriver", PREFIX, "Starts the name of each topic, group and key.")
    partitions: int = _setting(6, _count(1, 1_000), "Of each topic, when it is made.")
    redis: str | None = _setting(
        None, Kind("HOST:PORT|URL"), "Redis's address; rediss:// is TLS.", secret=True
    )
    redis_password: str | None = _setting(None, TEXT, "Redis's password.", secret=True)
    redis_ca: Path | None = _setting(None, FILE, "Trust this CA for Redis.")
    grpc_tls: bool = _setting(False, SWITCH, "Reach it over TLS.")
    grpc_ca: Path | None = _setting(None, FILE, "Use TLS, and trust this CA.")
    # Not a setting. For each, 0 if it is the default, and more the more firmly it was given.
    given: Mapping[str, int] = field(default_factory=Counter, repr=False)

    def __post_init__(self) -> None:
        for name, setting in ALL.items():
            try:
                object.__setattr__(self, name, checked(setting, getattr(self, name)))
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from error
        if bool(self.transcribe_url) != bool(self.transcribe_model):
            raise BadInput("--transcribe-url and --transcribe-model: give both, or neither")
        if self.whisper and self.transcribe_url:
            raise BadInput("--whisper and --transcribe-url: give one of them")

    @property
    def teachers(self) -> list[str]:
        return [name.strip() for name in self.teacher.split(",")]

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


def checked(setting: Field[Any], value: Any) -> Any:
    """The value as it is kept. Raises BadInput."""
    kind: Kind = setting.metadata["kind"]
    expected: Any = int | float if setting.type is float else setting.type
    if kind in (FILE, FOLDER) and isinstance(value, str | PathLike):
        value = Path(value)
    if not isinstance(value, expected):
        wanted = getattr(setting.type, "__name__", setting.type)
        raise BadInput(f"give {wanted}, not {type(value).__name__}")
    if value is None or value == setting.default:
        return value
    value = next((choice for choice in kind.choices if choice.lower() == value.lower()), value)
    if not kind.allows(value):
        raise BadInput(kind.advice.format(value))
    return value


def _span(first: str, last: str) -> list[str]:
    return (names := [*ALL])[names.index(first) : names.index(last) + 1]


ALL = {setting.name: setting for setting in fields(Settings) if setting.metadata}
LEARNING, SERVING = _span("domain", "fallback"), _span("domain", "log_level")
KAFKA, CLUSTER = _span("kafka", "prefix"), _span("kafka", "redis_ca")
CLIENT = ["data", "grpc", "grpc_tls", "grpc_ca", "api_token", "teacher_token"]

"""Each setting as an option, and the decorator that gives a command those it needs."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from codriver.cli import options
from codriver.cli.options import address, existing_file, one_of, seconds, setting, token
from codriver.errors import BadInput
from codriver.settings import DEFAULT_BUDGET, Settings

Command = Callable[..., None]
STORED = "  [default: from tokens.json in --data]"


def _check_prefix(prefix: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", prefix):
        raise BadInput("give up to 63 lower-case letters, digits and hyphens")


def _check_language(code: str) -> None:
    if not re.fullmatch(r"[a-z]{2,3}|auto", code):
        raise BadInput("give a code in lower case, such as en, or auto")


def _text(name: str, help: str, metavar: str) -> Any:
    return Annotated[str | None, setting(name, help, metavar=metavar)]


def _url(name: str, help: str) -> Any:
    def check(url: str) -> None:
        from codriver.serving.http_client import endpoint

        endpoint(url, "", "not a service's address")

    callback = options.checked_by(check)
    return Annotated[str | None, setting(name, help, metavar="URL", callback=callback)]


def _count(name: str, help: str, least: int, most: int = options.LARGEST) -> Any:
    return Annotated[int | None, setting(name, help, min=least, max=most, metavar="N")]


def _share(name: str, help: str) -> Any:
    return Annotated[float, setting(name, help, min=0, max=1, metavar="0..1")]


def _switch(name: str, help: str) -> Any:
    return Annotated[bool, setting(name, help)]


LEARNING: dict[str, Any] = {
    "domain": options.DomainFolder,
    "data": options.Data,
    "strategy": options.Strategy,
    "ask": options.Ask,
    "preset": options.Preset,
    "seed": options.Seed,
    "fallback": _switch("fallback", "Let the rules answer where the student is not trusted."),
}
TOKENS: dict[str, Any] = {
    "api_token": Annotated[str | None, token("api_token", f"The front ends' token.{STORED}")],
    "teacher_token": Annotated[str | None, token("teacher_token", f"The owner's token.{STORED}")],
}
SERVING: dict[str, Any] = {
    **LEARNING,
    "http": Annotated[str, address("http", "The HTTP address.")],
    "grpc": Annotated[str, address("grpc", "The gRPC address.")],
    "teacher": _text(
        "teacher", "rules, paper, human, llm or a weights file; or several, as human,llm.", "NAME"
    ),
    "budget": _count(
        "budget", f"Turns that may be taught, in all.  [default: at first {DEFAULT_BUDGET}]", 0
    ),
    "trials": _share("trials", "The most callers on whom a departure from the rules is tried."),
    "share": _share("share", "Of shadow dialogues, the share that codriver answers."),
    "lock_step": _switch("lock_step", "Learn between simulated calls, exactly as `train` does."),
    **{
        name: Annotated[float, seconds(name, help)]
        for name, help in {
            "turn_deadline": "How long a turn may take.",
            "teacher_wait": "How long a person or a language model has to answer.",
            "idle_timeout": "When a silent dialogue is ended.",
            "publish_interval": "The least time between policy versions.",
        }.items()
    },
    "max_open_dialogues": _count("max_open_dialogues", "More are refused.", 1),
    **TOKENS,
    "llm_url": _text("llm_url", "An OpenAI-compatible API, up to and with its /v1.", "URL"),
    "llm_model": _text("llm_model", "The model to ask there.", "NAME"),
    "llm_key": Annotated[str | None, token("llm_key", "Its key, if it needs one.")],
    "rasa_url": _url("rasa_url", "A Rasa server, to read text in place of the built-in grammar."),
    "rasa_token": Annotated[str | None, token("rasa_token", "Its --auth-token, if it has one.")],
    "whisper": _switch("whisper", "Take audio, and transcribe it here. Needs codriver[speech]."),
    "whisper_model": _text(
        "whisper_model", "A folder, or a name to fetch from Hugging Face.", "NAME"
    ),
    "transcribe_url": _url(
        "transcribe_url", "Take audio, and send it to this OpenAI-compatible API."
    ),
    "transcribe_model": _text("transcribe_model", "The model to ask there.", "NAME"),
    "transcribe_language": Annotated[
        str,
        setting(
            "transcribe_language",
            "The callers' language there, as an ISO 639-1 code, or auto.",
            metavar="CODE",
            callback=options.checked_by(_check_language),
        ),
    ],
    "transcribe_key": Annotated[str | None, token("transcribe_key", "Its key, if it needs one.")],
    "tls_cert": Annotated[Path | None, existing_file("tls_cert", "Serve TLS with this PEM chain.")],
    "tls_key": Annotated[Path | None, existing_file("tls_key", "The certificate's key.")],
    "metrics": Annotated[str | None, address("metrics", "Serve Prometheus metrics here.")],
    "health": Annotated[str | None, address("health", "Serve gRPC health alone here, for probes.")],
    "log_format": Annotated[
        str | None,
        one_of("log_format", "[default: json for `service`, else text]", "text", "json"),
    ],
    "log_level": Annotated[
        str, one_of("log_level", "The least that is logged.", "debug", "info", "warning", "error")
    ],
}
KAFKA: dict[str, Any] = {
    "kafka": _text("kafka", "Kafka's bootstrap servers.", "HOST:PORT,..."),
    "kafka_tls": _switch("kafka_tls", "Reach Kafka over TLS."),
    "kafka_ca": Annotated[Path | None, existing_file("kafka_ca", "Use TLS, and trust this CA.")],
    "kafka_user": _text("kafka_user", "Sign in with SASL as this user.", "NAME"),
    "kafka_password": _text("kafka_password", "That user's password.", "TEXT"),
    "kafka_mechanism": Annotated[
        str, one_of("kafka_mechanism", "SASL's.", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
    ],
    "prefix": Annotated[
        str,
        setting(
            "prefix",
            "Starts the name of each topic, group and key.",
            metavar="NAME",
            callback=options.checked_by(_check_prefix),
        ),
    ],
}
CLUSTER: dict[str, Any] = {
    **KAFKA,
    "partitions": _count("partitions", "Of each topic, when it is made.", 1, 1_000),
    "redis": _text("redis", "Redis's address; rediss:// is TLS.", "HOST:PORT|URL"),
    "redis_password": _text("redis_password", "Redis's password.", "TEXT"),
    "redis_ca": Annotated[Path | None, existing_file("redis_ca", "Trust this CA for Redis.")],
}
CLIENT: dict[str, Any] = {
    "data": options.Data,
    "grpc": Annotated[str, address("grpc", "The system's address, if not that of --data.")],
    "grpc_tls": _switch("grpc_tls", "Reach it over TLS."),
    "grpc_ca": Annotated[Path | None, existing_file("grpc_ca", "Use TLS, and trust this CA.")],
    **TOKENS,
}
FIRMNESS = {"COMMANDLINE": 3, "ENVIRONMENT": 2, "DEFAULT_MAP": 1}


def with_settings(*groups: dict[str, Any]) -> Callable[[Command], Command]:
    """The command's first parameter is then its Settings, and the rest are options of its own."""
    chosen = {name: option for group in groups for name, option in group.items()}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(context: typer.Context, config: Path | None, **given: Any) -> None:
            sources = {name: context.get_parameter_source(name) for name in chosen}
            firmness = {name: FIRMNESS.get(s.name, 0) for name, s in sources.items() if s}
            command(Settings(**{name: given.pop(name) for name in chosen}, given=firmness), **given)

        named = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        _, *own = inspect.signature(command).parameters.values()
        parameters = [
            *own,
            named("context", annotation=typer.Context),
            *(named(n, annotation=o, default=getattr(Settings, n)) for n, o in chosen.items()),
            named("config", annotation=options.Config, default=None),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate

"""Settings as options. A flag beats a CODRIVER_* variable, which beats the --config file."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from codriver.errors import BadInput, explain
from codriver.settings import ALL, LARGEST, Settings, checked

Command = Callable[..., None]
PRECEDENCE = {"COMMANDLINE": 3, "ENVIRONMENT": 2, "DEFAULT_MAP": 1}


def count(help: str, least: int = 1) -> Any:
    return typer.Option(min=least, max=LARGEST, metavar="N", help=help)


def option(name: str, help: str = "") -> Any:
    """For a setting. A command may have its own `help` for it."""
    setting = ALL[name]

    def check(value: object) -> object:
        try:
            return value if value is None else checked(setting, value)
        except BadInput as error:
            raise typer.BadParameter(str(error)) from error

    return typer.Option(
        envvar=f"CODRIVER_{name.upper()}",
        help=help or setting.metadata["help"],
        metavar=setting.metadata["kind"].metavar,
        callback=check,
    )


def with_settings(*groups: Iterable[str]) -> Callable[[Command], Command]:
    """The command's first parameter is then its Settings, and the rest are options of its own."""
    chosen = {name: Annotated[ALL[name].type, option(name)] for group in groups for name in group}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(context: typer.Context, config: Path | None, **given: Any) -> None:
            sources = {name: context.get_parameter_source(name) for name in chosen}
            ranks = {name: PRECEDENCE.get(s.name, 0) for name, s in sources.items() if s}
            command(Settings(**{name: given.pop(name) for name in chosen}, given=ranks), **given)

        named = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        _, *own = inspect.signature(command).parameters.values()
        parameters = [
            *own,
            named("context", annotation=typer.Context),
            *(named(n, annotation=o, default=getattr(Settings, n)) for n, o in chosen.items()),
            named("config", annotation=Config, default=None),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _read_config(context: typer.Context, path: Path | None) -> None:
    """The file's settings become the defaults. Those that the command takes are checked."""
    if path is None:
        return
    from pydantic import TypeAdapter, ValidationError

    from codriver.documents import YamlFile

    source, taken = YamlFile(path), {parameter.name for parameter in context.command.params}
    if not isinstance(source.content, dict):
        raise source.error((), "should be lines of 'setting: value'")
    context.default_map = {}
    for key, value in source.content.items():
        name = key.lower().replace("-", "_")
        if name not in ALL:
            raise source.error((key,), f"'{key}' is not one of {', '.join(ALL)}")
        if not (isinstance(value, str) and value):
            raise source.error((key,), f"{key} needs one value")
        try:
            if name in taken:
                kind: Any = ALL[name].type
                checked(ALL[name], TypeAdapter(kind).validate_python(value))
        except (BadInput, ValidationError) as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise source.error((key,), f"{key}: {problem}") from error
        context.default_map[name] = value


Config = Annotated[
    Path | None,
    typer.Option(
        envvar="CODRIVER_CONFIG",
        help="A YAML file of settings.",
        metavar="FILE",
        is_eager=True,
        callback=_read_config,
    ),
]
Dstc2Input = Annotated[
    Literal["slu", "asr"], typer.Option("--input", help="Which of DSTC2's n-best lists to read.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Noise = Annotated[bool, typer.Option(help="Pass simulated callers through the noisy channel.")]

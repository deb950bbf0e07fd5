"""Options that several commands share. A flag beats a CODRIVER_* variable, which beats the file."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from codriver.dialogue.strategies import ASKS, STRATEGIES, strategy_named
from codriver.errors import BadInput
from codriver.settings import Address, Settings

LARGEST = 2**31 - 1


def setting(name: str, help: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, envvar=f"CODRIVER_{name.upper()}", help=help, **more)


def count(help: str, least: int = 1) -> Any:
    return typer.Option(min=least, max=LARGEST, metavar="N", help=help)


def seconds(name: str, help: str) -> Any:
    def check(value: float) -> float:
        if not 0 < value < 1e9:
            raise typer.BadParameter("give a number of seconds above 0")
        return value

    return setting(name, help, metavar="SECONDS", callback=check)


def token(name: str, help: str) -> Any:
    def check(value: str | None) -> str | None:
        if value is not None and not (value and all("!" <= letter <= "~" for letter in value)):
            raise typer.BadParameter("a token is printable ASCII, without spaces")
        return value

    return setting(name, help, metavar="TOKEN", callback=check)


def checked_by(check: Callable[[str], object]) -> Callable[[str | None], str | None]:
    def callback(value: str | None) -> str | None:
        try:
            if value is not None:
                check(value)
        except BadInput as error:
            raise typer.BadParameter(str(error)) from error
        return value

    return callback


def address(name: str, help: str) -> Any:
    return setting(name, help, metavar="HOST:PORT", callback=checked_by(Address.parse))


def one_of(name: str, help: str, *choices: str) -> Any:
    def check(value: str | None) -> str | None:
        known = {choice.lower(): choice for choice in choices}
        if value is not None and value.lower() not in known:
            raise typer.BadParameter(f"'{value}' is not one of {', '.join(choices)}")
        return value and known[value.lower()]

    return setting(name, help, metavar="|".join(choices), callback=check)


def existing_file(name: str, help: str) -> Any:
    return setting(name, help, metavar="FILE", exists=True, dir_okay=False)


def _check_preset(name: str) -> None:
    from codriver.dialogue.task import preset_named

    preset_named(name)


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    if path is not None:
        from codriver.documents import YamlFile

        source = YamlFile(path)
        if not isinstance(source.content, dict):
            raise source.error((), "should be lines of 'setting: value'")
        known = [field.name for field in fields(Settings) if field.name != "given"]
        context.default_map = {}
        for key, value in source.content.items():
            name = key.lower().replace("-", "_")
            if name not in known:
                raise source.error((key,), f"'{key}' is not one of {', '.join(known)}")
            if not (isinstance(value, str) and value):
                raise source.error((key,), f"{key} needs one value")
            try:
                for option in context.command.params:
                    if option.name == name:
                        option.process_value(context, value)
            except typer.BadParameter as error:
                raise source.error((key,), f"{key}: {error.message}") from error
            context.default_map[name] = value
    return path


Config = Annotated[
    Path | None,
    setting(
        "config", "A YAML file of settings.", metavar="FILE", is_eager=True, callback=_read_config
    ),
]
DomainFolder = Annotated[
    Path | None,
    setting("domain", "A domain folder.  [default: the built-in restaurants]", metavar="DIR"),
]
Data = Annotated[Path, setting("data", "Where the system keeps its state.", metavar="DIR")]
Preset = Annotated[
    str,
    setting(
        "preset",
        "The action set: default or paper.",
        metavar="NAME",
        callback=checked_by(_check_preset),
    ),
]
Strategy = Annotated[
    str,
    setting(
        "strategy",
        f"One of {', '.join(STRATEGIES)}.",
        metavar="NAME",
        callback=checked_by(strategy_named),
    ),
]
Ask = Annotated[
    str | None,
    setting(
        "ask",
        f"When to ask: {', '.join(ASKS)}.  [default: unsure for guided, else early]",
        metavar="WHEN",
        callback=checked_by(lambda name: strategy_named("none", name)),
    ),
]
Seed = Annotated[int, setting("seed", "Fixes every random draw.", min=0, max=LARGEST, metavar="N")]
Heard = Annotated[
    Literal["slu", "asr"], typer.Option("--input", help="Which of DSTC2's n-best lists to read.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Noise = Annotated[bool, typer.Option(help="Pass simulated callers through the noisy channel.")]

"""`codriver chat`."""

import sys
from collections.abc import Callable
from typing import Any

import typer

from codriver import limits
from codriver.cli.display import note
from codriver.cli.options import with_settings
from codriver.settings import CLIENT, Settings


@with_settings(CLIENT, ["domain"])
def chat(settings: Settings) -> None:
    """Talk to the running system or, if there is none, to the rules on --domain."""
    from codriver.grpc_client import GrpcDialogue, connected, locate

    if locate(settings) is None:
        from codriver.bot import Bot
        from codriver.domain.domain import load_domain

        note("No system is running, so the rules answer and nothing is learned.")
        local = Bot(load_domain(settings.domain)).start()
        _hold(local.welcome, local.say)
        return
    if settings.domain is not None:
        note("A system is running, so it answers, on its own domain.")
    with connected(settings) as client:
        dialogue = GrpcDialogue(client)
        dialogue.end(_ask_outcome() if _hold(dialogue.welcome, dialogue.say) else None)


def _hold(welcome: str, say: Callable[[str], Any]) -> bool:
    """Returns whether the dialogue came to its end, rather than the input."""
    typer.echo(f"bot: {welcome}")
    while (text := _read("you: ")) is not None:
        if len(text) > limits.TEXT_CHARACTERS:
            note(f"That is over the limit of {limits.TEXT_CHARACTERS:,} characters.")
        elif text:
            typer.echo(f"bot: {(reply := say(text)).text}")
            if reply.ended:
                return True
    return False


def _ask_outcome() -> bool | None:
    answer = _read("Did you get what you wanted? [y/n, or Enter to skip] ") or ""
    return {"y": True, "yes": True, "n": False, "no": False}.get(answer.lower())


def _read(prompt: str) -> str | None:
    try:
        text = input(prompt).encode(errors="replace").decode().strip()
    except EOFError:
        typer.echo()
        return None
    if not sys.stdin.isatty():
        typer.echo(text)  # A terminal would have shown it.
    return text

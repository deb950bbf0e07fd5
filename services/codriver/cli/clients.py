"""`codriver chat`, `simulate`, `status` and `health`: commands that talk to a running system."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from codriver import limits
from codriver.cli import options
from codriver.cli.display import note, progress, result
from codriver.cli.options import with_settings
from codriver.errors import Unavailable
from codriver.settings import CLIENT, Address, Settings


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


@with_settings(CLIENT, ["seed"])
def simulate(
    settings: Settings,
    dialogues: Annotated[int, options.count("Calls to place.")] = 200,
    callers: Annotated[
        int, typer.Option(min=1, max=limits.SIMULATED_CALLERS, metavar="N", help="Calls at once.")
    ] = 8,
    noise: options.Noise = True,
    as_json: options.Json = False,
) -> None:
    """Have simulated callers ring the running system, which learns from them."""
    from codriver.grpc_client import CALL_DEADLINE, connected
    from codriver.lab.episode import Outcome
    from codriver.lab.evaluation import Means
    from codriver.v1.simulator_pb2 import SimulateRequest

    request = SimulateRequest(
        dialogues=dialogues, callers=callers, seed=settings.seed, noiseless=not noise
    )
    outcomes, version = [], 0
    with connected(settings, simulator=True) as client, progress("Calling", dialogues) as show:
        deadline = min(CALL_DEADLINE * limits.SIMULATED_TURNS * dialogues, 1e7)
        for call in client.call(client.simulator.Simulate, request, deadline):
            outcomes.append(Outcome(call.success, call.turns, call.reward))
            recent, version = Means.of(outcomes[-100:]).success, max(version, call.policy_version)
            show(len(outcomes), f"success {recent:.0%}, policy version {version}")
    means = Means.of(outcomes)
    left = call.budget_left
    text = f"{dialogues:,} dialogues: {means}\nBudget left {left:,}, policy version {version}"
    result(means._asdict() | {"budget_left": left, "policy_version": version}, text, as_json)


@with_settings(CLIENT)
def status(settings: Settings, as_json: options.Json = False) -> None:
    """Show the running system's budget, policy version and recent success."""
    from codriver.grpc_client import connected

    with connected(settings) as client:
        answer = client.status()
    figures = {field.name: getattr(answer, field.name) for field in answer.DESCRIPTOR.fields}
    figures["success"] = round(answer.success, 4) if answer.HasField("success") else None
    shown = {name: "not known yet" if value is None else value for name, value in figures.items()}
    text = "\n".join(f"{name.replace('_', ' '):<15} {value}" for name, value in shown.items())
    result(figures, text, as_json)


def health(address: Annotated[str, typer.Argument(metavar="HOST:PORT")]) -> None:
    """Succeed only if the service that has this --health address is ready."""
    from codriver.grpc_client import is_ready

    if not is_ready(str(Address.parse(address))):
        raise Unavailable(f"{address} is not ready; its log says why")
    typer.echo("ready")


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

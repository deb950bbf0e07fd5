"""`codriver simulate`, `status` and `health`: commands that talk to a running system."""

import json
from typing import Annotated

import typer

from codriver import limits
from codriver.cli import options
from codriver.cli.display import progress
from codriver.cli.options import with_settings
from codriver.errors import Unavailable
from codriver.settings import CLIENT, Address, Settings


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
    typer.echo(
        json.dumps(means._asdict() | {"budget_left": call.budget_left, "policy_version": version})
        if as_json
        else f"{dialogues:,} dialogues: {means}\n"
        f"Budget left {call.budget_left:,}, policy version {version}"
    )


@with_settings(CLIENT)
def status(settings: Settings, as_json: options.Json = False) -> None:
    """Show the running system's budget, policy version and recent success."""
    from codriver.grpc_client import connected

    with connected(settings) as client:
        answer = client.status()
    figures = {field.name: getattr(answer, field.name) for field in answer.DESCRIPTOR.fields}
    figures["success"] = round(answer.success, 4) if answer.HasField("success") else None
    if as_json:
        typer.echo(json.dumps(figures))
        return
    for name, value in figures.items():
        typer.echo(f"{name.replace('_', ' '):<15} {'not known yet' if value is None else value}")


def health(address: Annotated[str, typer.Argument(metavar="HOST:PORT")]) -> None:
    """Succeed only if the service that has this --health address is ready."""
    from codriver.grpc_client import is_ready

    if not is_ready(str(Address.parse(address))):
        raise Unavailable(f"{address} is not ready; its log says why")
    typer.echo("ready")

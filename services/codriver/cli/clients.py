"""`codriver chat`, `simulate` and `status`: commands that talk to a running system."""

import json
from typing import Annotated

import typer

from codriver import limits
from codriver.cli import options
from codriver.cli.display import progress
from codriver.runtime.settings import Settings

Grpc = Annotated[
    str | None, options.address("grpc", "The system's gRPC address.  [default: that of --data]")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def chat(
    data: options.Data = Settings.data,
    grpc: Grpc = None,
    api_token: options.ApiToken = None,
    domain: options.DomainFolder = None,
    config: options.Config = None,
) -> None:
    """Talk to the running system or, if there is none, to the rules on --domain."""
    from codriver.cli import conversation
    from codriver.cli.remote import connected, locate

    if locate(data, grpc) is None:
        typer.echo("No system is running, so the rules answer and nothing is learned.", err=True)
        conversation.hold(conversation.Rehearsal(domain))
        return
    if domain is not None:
        typer.echo("A system is running, so it answers, on its own domain.", err=True)
    with connected(data, grpc, api_token) as remote:
        call = conversation.LiveCall(remote)
        call.finish(conversation.ask_outcome() if conversation.hold(call) else None)


def simulate(
    dialogues: Annotated[int, options.count("Calls to place.")] = 200,
    callers: Annotated[
        int, typer.Option(min=1, max=limits.SIMULATED_CALLERS, metavar="N", help="Calls at once.")
    ] = 8,
    seed: options.Seed = Settings.seed,
    noise: options.Noise = True,
    as_json: Json = False,
    data: options.Data = Settings.data,
    grpc: Grpc = None,
    api_token: options.ApiToken = None,
    config: options.Config = None,
) -> None:
    """Have simulated callers ring the running system, which learns from them."""
    from codriver.cli.remote import CALL_DEADLINE, connected
    from codriver.lab.episode import Outcome
    from codriver.lab.evaluation import Means
    from codriver.v1.simulator_pb2 import SimulateRequest

    request = SimulateRequest(dialogues=dialogues, callers=callers, seed=seed, noiseless=not noise)
    outcomes = []
    with connected(data, grpc, api_token) as remote, progress("Calling", dialogues) as show:
        deadline = min(CALL_DEADLINE * limits.SIMULATED_TURNS * dialogues, 1e7)
        for call in remote.call(remote.simulator.Simulate, request, deadline):
            outcomes.append(Outcome(call.success, call.turns, call.reward))
            recent = Means.of(outcomes[-100:]).success
            show(len(outcomes), f"success {recent:.0%}, policy version {call.policy_version}")
        status = remote.status()
    means = Means.of(outcomes)
    after = {"budget_left": status.budget_left, "policy_version": status.policy_version}
    typer.echo(
        json.dumps(means._asdict() | after)
        if as_json
        else f"{dialogues:,} dialogues: {means}\n"
        f"Budget left {status.budget_left:,}, policy version {status.policy_version}"
    )


def status(
    as_json: Json = False,
    data: options.Data = Settings.data,
    grpc: Grpc = None,
    api_token: options.ApiToken = None,
    config: options.Config = None,
) -> None:
    """Show the running system's budget, policy version and recent success."""
    from codriver.cli.remote import connected

    with connected(data, grpc, api_token) as remote:
        answer = remote.status()
    figures = {field.name: getattr(answer, field.name) for field in answer.DESCRIPTOR.fields}
    figures["success"] = round(answer.success, 4) if answer.HasField("success") else None
    if as_json:
        typer.echo(json.dumps(figures))
        return
    for name, value in figures.items():
        typer.echo(f"{name.replace('_', ' '):<15} {'not known yet' if value is None else value}")

"""Builds the Dockerfile with buildah, runs the result, and says what it saw. Run it as root.

It needs no Docker engine and no image registry. Its base is Debian from debootstrap, with Python
and CPU torch from conda-forge, and it tells uv to leave torch to that base.

    python -m scripts.check_image
"""

import json
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.systems import memory
from codriver.grpc_client import is_ready
from stack.process import HOST, STOP_DEADLINE, Process, free_port
from stack.servers import Kafka, Redis
from stack.services import Services, variables_of

CHECKOUT = Path(__file__).parents[1]
TOKENS = {"api_token": secrets.token_hex(16), "teacher_token": secrets.token_hex(16)}
DIALOGUES = 200


def output(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{(result.stdout + result.stderr)[-3_000:]}")
    return result.stdout.strip()


def expect(condition: object, fault: str) -> None:
    if not condition:
        raise SystemExit(fault)


class Image:
    def __init__(self, folder: Path) -> None:
        """Everything that buildah stores goes in `folder`."""
        self.folder = folder
        self.buildah = ["buildah", "--storage-driver", "vfs"]
        self.buildah += ["--root", str(folder / "store"), "--runroot", str(folder / "run")]

    def make_base(self) -> None:
        container = output(*self.buildah, "from", "scratch")
        root = Path(output(*self.buildah, "mount", container))
        output("debootstrap", "--variant=minbase", "bookworm", root)
        output(
            *("micromamba", "create", "--yes", "--always-copy", "--prefix", root / "opt/python"),
            *("--relocate-prefix", "/opt/python", "--override-channels", "--channel=conda-forge"),
            *("python=3.13", "pip", "pytorch-cpu"),
            CONDA_PKGS_DIRS=str(self.folder / "packages"),
        )
        shutil.rmtree(root / "var/cache/apt/archives")
        (root / "etc/uv-exclude.txt").write_text("torch\n")
        # The build trusts what this machine trusts, which matters behind a proxy.
        shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/trusted.pem")
        variables = [
            "PATH=/opt/python/bin:/usr/sbin:/usr/bin",
            "UV_EXCLUDE=/etc/uv-exclude.txt",
            "SSL_CERT_FILE=/etc/trusted.pem",
            "PIP_CERT=/etc/trusted.pem",
        ]
        output(*self.buildah, "config", *(f"--env={each}" for each in variables), container)
        output(*self.buildah, "commit", "--rm", container, "localhost/base")

    def build(self) -> None:
        options = ["--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"]
        output(*self.buildah, "bud", *options, "--tag=localhost/codriver", CHECKOUT)
        self.container = output(*self.buildah, "from", "--pull-never", "localhost/codriver")
        self.root = Path(output(*self.buildah, "mount", self.container))
        described = output(*self.buildah, "inspect", "--type=image", "localhost/codriver")
        self.entrypoint = json.loads(described)["OCIv1"]["config"]["Entrypoint"]

    def command(self, *words: object, **variables: str) -> list[object]:
        given = [f"--env={name}={value}" for name, value in variables.items()]
        return [*self.buildah, "run", "--isolation=chroot", *given, self.container, "--", *words]

    def codriver(self, *words: object, **variables: str) -> list[object]:
        return self.command(*self.entrypoint, *words, **variables)


def describe(image: Image) -> None:
    user = output(*image.command("id"))
    expect(not user.startswith("uid=0("), "the image runs as root")
    question = "import torch; print(torch.__version__, torch.version.cuda)"
    version, cuda = output(*image.command("python", "-c", question)).split()
    expect(cuda == "None", f"torch is built for CUDA {cuda}")
    writable = output(*image.command("find", "/opt", "-writable", "-not", "-type", "l"))
    expect(not writable, f"its user can change {writable[:200]}")
    print(f"User: {user}\ntorch: {version}, without CUDA")
    for name, path in {"Image": "", "Added to the base": "opt/codriver"}.items():
        print(f"{name}: {output('du', '-sm', image.root / path).split()[0]} MiB")


def inside(process: Process) -> psutil.Process:
    """codriver itself, below buildah's own processes."""
    below = psutil.Process(process.child.pid).children(recursive=True)
    return next(child for child in below if child.name() == "codriver")


@contextmanager
def running(processes: list[Process]) -> Iterator[None]:
    """Afterwards, prints the memory of each, and checks that it stops cleanly."""
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.wait_until_ready()
        yield
        for process in processes:
            print(f"Resident, {process.name}: {memory(inside(process).pid).resident:.0f} MB")
            inside(process).terminate()
            expect(process.child.wait(STOP_DEADLINE) == 0, process.log.read_text())
    finally:
        for process in filter(lambda process: process.running, processes):
            with suppress(psutil.NoSuchProcess, IndexError):
                inside(process).kill()
            process.kill()


def call(image: Image, http: str, simulator: str) -> None:
    headers = {"Authorization": f"Bearer {TOKENS['api_token']}"}
    with httpx.Client(headers=headers, timeout=60, trust_env=False) as client:
        url = f"http://{http}/v1/dialogues"
        dialogue = client.post(url, json={}).raise_for_status().json()["dialogue_id"]
        reply = client.post(f"{url}/{dialogue}/turns", json={"turn": 1, "text": "cheap thai"})
        print(f"'cheap thai': {reply.raise_for_status().json()['text']}")
    words = ["simulate", "--grpc", simulator, "--dialogues", DIALOGUES, "--json"]
    for _ in range(5):  # The learner may still be loading torch.
        figures = json.loads(output(*image.codriver(*words, **variables_of(TOKENS))))
        if figures["policy_version"]:
            break
    expect(figures["policy_version"] > 0, "nothing was learned")
    print(f"{DIALOGUES} simulated calls: {figures}")


def check_serve(image: Image) -> None:
    ports = {kind: f"{HOST}:{free_port()}" for kind in ("http", "grpc", "health")}
    command = image.codriver("serve", **variables_of(TOKENS | ports))
    with running([Process(image.folder / "serve.log", command, lambda: is_ready(ports["health"]))]):
        output(*image.codriver("health", ports["health"]))
        call(image, ports["http"], ports["grpc"])


def check_services(image: Image) -> None:
    with ExitStack() as stack:
        settings = dict(TOKENS)
        for server in (Kafka(image.folder), Redis(image.folder)):
            server.start()
            stack.callback(server.kill)
            server.wait_until_ready()
            settings |= server.settings
        services = Services(image.folder, settings)
        for each in services.all:
            each.command = list(map(str, image.codriver("service", each.service, **each.variables)))
        with running(services.all):
            services.wait_until_answering()
            (gateway,), (simulator,) = services.named("gateway"), services.named("simulator")
            call(image, gateway.ports["http"], simulator.ports["grpc"])


def check(image: Image) -> None:
    describe(image)
    check_serve(image)
    check_services(image)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        image = Image(Path(scratch))
        image.make_base()
        image.build()
        check(image)

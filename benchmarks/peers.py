"""What codriver is compared with. Each is run here, on the same load."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

from codriver.dialogue.events import ActionProposed, BeliefUpdated, SystemSpoke, UserSpoke
from codriver.learner import dqn
from codriver.learner.learner import MEMORY
from codriver.messaging.kafka.brokers import Brokers
from codriver.models.network import HIDDEN
from stack.process import HOST, Process, free_port, listens
from stack.programs import CACHE

RASA = Path(os.environ.get("CODRIVER_RASA") or CACHE / "rasa")
HOPS = (UserSpoke, BeliefUpdated, ActionProposed, SystemSpoke)
EVENT_BYTES, TRIPS = 600, 1_000


@contextmanager
def rasa(folder):
    """Its REST channel, with parsed intents and only the memoization and rule policies."""
    uv, command = Path(sys.executable).with_name("uv"), RASA / "bin/rasa"
    if not command.exists():
        subprocess.run([uv, "venv", "--clear", "--python", "3.10", RASA], check=True)
        subprocess.run([uv, "pip", "install", "--python", RASA, "rasa==3.6.*"], check=True)
    project = shutil.copytree(Path(__file__).with_name("rasa"), folder / "rasa")
    quiet = {"RASA_TELEMETRY_ENABLED": "false", "HOME": str(folder)}
    train = [command, "train", "core", "--stories", "data"]
    subprocess.run(train, cwd=project, env=os.environ | quiet, check=True, capture_output=True)
    port = free_port()
    run = [command, "run", "--interface", HOST, "--port", port, "--quiet"]
    run += ["--model", project / "models", "--credentials", project / "credentials.yml"]
    server = Process(folder / "rasa.log", run, lambda: listens(port), quiet)
    server.address = f"{HOST}:{port}"
    server.start()
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.stop()


def _relay(settings, hop):
    brokers = Brokers(settings)
    consumer, producer = brokers.consumer(f"hop-{hop}"), brokers.producer()
    consumer.subscribe([brokers.topic(HOPS[hop])])
    while True:
        for records in consumer.poll(200).values():
            for record in records:
                producer.send(brokers.topic(HOPS[hop + 1]), record.value, record.key).get()


@contextmanager
def bare_relay(settings):
    """The same four topics, with processes that only pass bytes on. Yields their timer."""
    (brokers := Brokers(settings)).create_topics()
    with ExitStack() as stack:
        for hop in range(len(HOPS) - 1):
            relay = multiprocessing.get_context("spawn").Process(
                target=_relay, args=(settings, hop)
            )
            relay.start()
            stack.callback(relay.kill)
        producer = stack.enter_context(closing(brokers.producer()))
        consumer = stack.enter_context(closing(brokers.consumer()))
        consumer.assign(brokers.partitions(consumer, HOPS[-1]))

        def median_milliseconds():
            times = []
            for trip in range(TRIPS):
                sent = time.perf_counter()
                producer.send(brokers.topic(HOPS[0]), os.urandom(EVENT_BYTES), b"%d" % (trip // 7))
                assert consumer.poll(60_000)
                times.append(1e3 * (time.perf_counter() - sent))
            return median(times)

        median_milliseconds()
        yield median_milliseconds


def stable_baselines(turns, seed):
    """Turns a CPU second of its DQN, with our network, batch and one update a turn."""
    import gymnasium
    from stable_baselines3 import DQN

    model = DQN(
        "MlpPolicy",
        gymnasium.make("codriver.lab.environment:codriver/Dialogue-v0", preset="paper"),
        learning_rate=dqn.LEARNING_RATE,
        buffer_size=MEMORY,
        learning_starts=dqn.BATCH,
        batch_size=dqn.BATCH,
        train_freq=1,
        target_update_interval=dqn.TARGET_INTERVAL,
        policy_kwargs={"net_arch": list(HIDDEN)},
        device="cpu",
        seed=seed,
    )
    started = time.process_time()
    model.learn(turns)
    return turns / (time.process_time() - started)

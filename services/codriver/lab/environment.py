"""The simulator as a Gymnasium environment. Imported, it registers codriver/Dialogue-v0."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from codriver.bot import make_pipeline
from codriver.dialogue.events import STUDENT
from codriver.dialogue.task import SUCCESS_REWARD, cost, load_task
from codriver.dialogue.turn import Decision
from codriver.lab.episode import Episode
from codriver.models import features
from codriver.simulator.caller import Caller, call_name

Observation = NDArray[np.float32]


class DialogueEnv(gymnasium.Env[Observation, np.int64]):
    """Observations are the student's features; `info["action_mask"]` marks the legal actions.

    A masked action is still carried out. The 20-turn cap is part of the task, and the turn count
    is observed, so reaching it terminates the episode rather than truncating it.
    """

    def __init__(
        self, domain: str | Path | None = None, preset: str = "default", noise: bool = True
    ) -> None:
        self.task = load_task(domain or None, preset)
        self.observation_space = gymnasium.spaces.Box(
            0.0, 1.0, (features.width(self.task.domain),), np.float32
        )
        self.action_space = gymnasium.spaces.Discrete(len(self.task.actions))
        self._noise, self._pipeline = noise, make_pipeline(self.task)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        dialogue = call_name(0, int(self.np_random.integers(2**62)), "gym")
        self.episode = Episode(Caller(self.task.domain, dialogue, self._noise))
        self._pipeline.run([self.episode.turn], until="propose")
        return self._seen()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self.episode.over:
            raise gymnasium.error.ResetNeeded("the dialogue is over; call reset()")
        before = self.episode.caller.items
        self.episode.turn.decision = Decision(self.task.actions.names[action], STUDENT)
        self._pipeline.run([self.episode.turn], "act", until="word")
        self.episode.say(self.episode.turn.acts)
        self._pipeline.run([] if self.episode.over else [self.episode.turn], until="propose")
        success = self.episode.over and self.episode.outcome.success
        observation, info = self._seen()
        info |= {"is_success": success} if self.episode.over else {}
        items = self.episode.caller.items - before
        reward = SUCCESS_REWARD * success - cost(self.task.domain, 1, items)
        return observation, reward, self.episode.over, False, info

    def _seen(self) -> tuple[Observation, dict[str, Any]]:
        situation = self.episode.turn.situation
        mask = np.array(self.task.actions.legal(situation), np.int8)
        return features.vector(situation).copy(), {"action_mask": mask}


gymnasium.register("codriver/Dialogue-v0", entry_point=f"{__name__}:DialogueEnv")

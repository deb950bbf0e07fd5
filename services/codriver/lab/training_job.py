"""`codriver train`: the teacher and fallback that it defaults to, and the files that it leaves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from codriver import files
from codriver.dialogue.task import load_task
from codriver.lab.evaluation import evaluate
from codriver.lab.training import Run, TrainingConfig, train
from codriver.models import weights
from codriver.models.registry import teacher_named
from codriver.models.strategies import strategy_named
from codriver.settings import Settings


class TrainingJob:
    def __init__(
        self, given: Settings, out: Path, teacher: str | None, fallback: bool | None, **sizes: Any
    ) -> None:
        """Refuses bad input before any work. `sizes` are fields of TrainingConfig."""
        files.check_writable(out, folder=True)
        for name in ("policy.safetensors", "dialogues.csv", "tests.csv", "report.html"):
            files.check_writable(out / name, folder=False)
        self._out, self._task = out, load_task(given.domain, given.preset)
        published = given.preset == "paper"
        fallback = not published if fallback is None else fallback
        sizes |= {"seed": given.seed, "ask": given.ask, "trials": given.trials}
        self._config = TrainingConfig(given.strategy, fallback=fallback, **sizes)
        self.tested = "student behind the fallback" if fallback else "student alone"
        self._teacher_name = teacher or ("paper" if published else "rules")
        taught = strategy_named(given.strategy).taught
        model = teacher_named(self._teacher_name, self._task) if taught or teacher else None
        self._teacher = model if taught else None

    def run(self, progress: Callable[[Run], None]) -> None:
        from codriver.lab.report import Curves, training_report, write_table  # Slow to import.

        out, task, config, teacher = self._out, self._task, self._config, self._teacher
        run = train(task, teacher, config, progress)
        files.write(out / "policy.safetensors", weights.dump(run.student))
        dialogues = [
            [str(number), f"{success:d}", str(turns), f"{reward:g}", str(taught)]
            for number, ((success, turns, reward), taught) in enumerate(run.dialogues, 1)
        ]
        tests = [[str(done), *(f"{x:.4f}" for x in means)] for done, means in run.tests.items()]
        header = ["dialogue", "success", "turns", "reward"]
        write_table(out / "dialogues.csv", [[*header, "taught_turns"], *dialogues])
        write_table(out / "tests.csv", [header, *tests])

        facts = {"Strategy": config.strategy, "Preset": task.preset, "Seed": config.seed}
        if teacher:
            facts |= {"Teacher": Path(self._teacher_name).name, "Budget": config.budget}
        outcomes, taught = zip(*run.dialogues, strict=True)
        own = evaluate(task, teacher, config.test_dialogues, config.seed) if teacher else None
        curves = Curves(outcomes, taught, run.tests, own, tested=self.tested)
        files.write(out / "report.html", training_report(facts, curves))

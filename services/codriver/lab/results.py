"""The files that `codriver train` leaves."""

from pathlib import Path

from codriver import files
from codriver.lab.evaluation import evaluate
from codriver.lab.report import Curves, training_report
from codriver.lab.training import Run, TrainingConfig
from codriver.models import weights
from codriver.models.chooser import Chooser


def tested(config: TrainingConfig) -> str:
    return "student behind the fallback" if config.fallback else "student alone"


def save_run(
    out: Path, run: Run, config: TrainingConfig, teacher_name: str | None, teacher: Chooser | None
) -> None:
    task = run.student.task
    curves = Curves(
        outcomes=[trained.outcome for trained in run.dialogues],
        taught=[trained.taught_turns for trained in run.dialogues],
        tests=run.tests,
        tested=tested(config),
        teacher=evaluate(task, teacher, config.test_dialogues, config.seed) if teacher else None,
    )
    facts: dict[str, object] = {
        "Strategy": config.strategy,
        "Preset": task.preset,
        "Seed": config.seed,
    }
    if teacher_name:
        facts |= {"Teacher": Path(teacher_name).name, "Budget": config.budget}
    dialogues = [
        f"{number},{success:d},{turns},{reward:g},{taught}\n"
        for number, ((success, turns, reward), taught) in enumerate(run.dialogues, 1)
    ]
    tests = [f"{done},{s:.4f},{t:.4f},{r:.4f}\n" for done, (s, t, r) in run.tests.items()]
    contents: dict[str, str | bytes] = {
        "policy.safetensors": weights.dump(run.student),
        "dialogues.csv": "".join(["dialogue,success,turns,reward,taught_turns\n", *dialogues]),
        "tests.csv": "".join(["dialogue,success,turns,reward\n", *tests]),
        "report.html": training_report(facts, curves),
    }
    for name, content in contents.items():
        files.write(out / name, content)

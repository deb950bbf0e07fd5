"""Reads calls in the format of the second Dialog State Tracking Challenge."""

from glob import glob
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

from codriver import files, limits
from codriver.dialogue.acts import Act, Acts, Hypothesis
from codriver.documents import read_json
from codriver.domain.table import as_text
from codriver.errors import BadInput

Value = Annotated[str, BeforeValidator(as_text)]


class Logged(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))


class LoggedAct(Logged):
    act: str
    slots: list[tuple[str, Value]] = []


def flatten(logged: list[LoggedAct]) -> Acts:
    """One act per slot. The logs write a request as the pair ["slot", NAME]."""
    acts = []
    for entry in logged:
        for slot, value in entry.slots or [("", "")]:
            acts.append(Act(entry.act, value) if slot == "slot" else Act(entry.act, slot, value))
    return tuple(acts)


class SluHypothesis(Logged):
    slu_hyp: list[LoggedAct]
    score: float


class AsrHypothesis(Logged):
    asr_hyp: str
    score: float = Field(allow_inf_nan=False)


class Input(Logged):
    slu: list[SluHypothesis] | None = Field(None, validation_alias=AliasPath("live", "slu-hyps"))
    asr: list[AsrHypothesis] | None = Field(None, validation_alias=AliasPath("live", "asr-hyps"))


class Output(Logged):
    dialog_acts: list[LoggedAct] = []


class LoggedTurn(Logged):
    output: Output
    input: Input

    @property
    def said(self) -> Acts:
        return flatten(self.output.dialog_acts)

    @property
    def hypotheses(self) -> list[Hypothesis]:
        return [Hypothesis(h.score, flatten(h.slu_hyp)) for h in self.input.slu or ()]


class Log(Logged):
    session_id: str
    turns: list[LoggedTurn]


class Label(Logged):
    goal_labels: dict[str, Value]
    method_label: str
    requested_slots: list[str]
    transcription: str = ""
    acts: list[LoggedAct] = Field([], validation_alias=AliasPath("semantics", "json"))


class Labels(Logged):
    turns: list[Label]
    # The caller's own verdict.
    success: bool | None = Field(
        None, validation_alias=AliasPath("task-information", "feedback", "success")
    )


class LoggedCall(NamedTuple):
    path: Path
    log: Log
    labels: list[Label] | None
    success: bool | None = None


def find_logs(folder: Path, flist: Path | None = None) -> list[Path]:
    """Every log.json below the folder, sorted, or those that a .flist names, in its order."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: not a folder")
    # Unlike Path.rglob, this follows links to folders. A call reached twice is taken once.
    reached = sorted(glob("**/log.json", root_dir=folder, recursive=True), key=len, reverse=True)  # noqa: PTH207
    logs = sorted({(folder / log).resolve(): folder / log for log in reached}.values())
    if not logs:
        raise BadInput(f"{folder}: there is no log.json below it")
    if flist is None:
        return logs
    by_name: dict[str, list[Path]] = {}
    for log in logs:
        by_name.setdefault(log.absolute().parent.name, []).append(log)
    chosen = []
    for number, line in enumerate(files.read_text(flist, limits.DOCUMENT_BYTES).splitlines(), 1):
        if entry := line.strip().replace("\\", "/").strip("/"):
            named = by_name.get(Path(entry).name, [])
            found = [log for log in named if log.absolute().parent.as_posix().endswith(f"/{entry}")]
            if len(found) != 1:
                raise BadInput(f"{flist}, line {number}: {len(found)} calls match '{entry}'")
            chosen += found
    if not chosen:
        raise BadInput(f"{flist}: names no calls")
    return chosen


def read_call(path: Path) -> LoggedCall:
    log = read_json(path, Log)
    label_path = path.with_name("label.json")
    if not label_path.exists():
        return LoggedCall(path, log, None)
    labelled = read_json(label_path, Labels)
    if len(labels := labelled.turns) != len(log.turns):
        raise BadInput(f"{label_path}: has {len(labels)} turns, and its log has {len(log.turns)}")
    return LoggedCall(path, log, labels, labelled.success)

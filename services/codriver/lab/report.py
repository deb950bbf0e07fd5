"""HTML reports. Each is one file, which loads nothing from anywhere."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from jinja2 import StrictUndefined, Template

from codriver import files
from codriver.domain.table import write_csv
from codriver.lab.episode import Outcome
from codriver.lab.evaluation import Means
from codriver.lab.measures import moving_mean
from codriver.lab.plots import BLUE, GREEN, GREY, ORANGE, as_svg, new_axes
from codriver.storage.recent_dialogues import interval

WINDOW = 100
Grid = list[list[str]]  # The first row is the header.


@dataclass(frozen=True)
class Curves:
    outcomes: Sequence[Outcome]
    taught: Sequence[int]
    tests: Mapping[int, Means]
    teacher: Means | None
    fallback: Sequence[int] | None = None
    tested: str = "student alone"


def training_report(
    facts: Mapping[str, object], curves: Curves, sample: Sequence[tuple[str, str]] = ()
) -> str:
    worst = moving_mean([outcome.success for outcome in curves.outcomes], WINDOW)[1].min()
    last = curves.tests[max(curves.tests)]
    figures = {
        f"{curves.tested.capitalize()}, at the end": f"{last.success:.1%}",
        "Callers served while learning": f"{Means.of(curves.outcomes).success:.1%}",
        f"Worst run of {min(WINDOW, len(curves.outcomes))} dialogues": f"{worst:.1%}",
        "Taught turns": f"{sum(curves.taught):,}",
    }
    plots = {
        "Success": _learning_curve(curves, "success"),
        "Reward": _learning_curve(curves, "reward"),
        "Help": _help_curve(curves),
    }
    rows = {f"Student after {done:,} dialogues": means for done, means in curves.tests.items()}
    rows |= {"Teacher": curves.teacher} if curves.teacher else {}
    facts = {**facts, "Dialogues": f"{len(curves.outcomes):,}"}
    tests = [["policy", *Means._fields]]
    tests += ([name, *(f"{x:.3f}" for x in means)] for name, means in rows.items())
    return page("Training report", facts, figures, plots, {"Tests on new callers": tests}, sample)


def evaluation_report(facts: Mapping[str, object], outcomes: Sequence[Outcome]) -> str:
    means = Means.of(outcomes)
    low, high = interval(sum(outcome.success for outcome in outcomes), len(outcomes))
    figures = {
        "Success, with its 95% interval": f"{means.success:.1%} ({low:.1%} to {high:.1%})",
        "Turns": f"{means.turns:.2f}",
        "Reward": f"{means.reward:.2f}",
    }
    axes, counts = new_axes("turns", "dialogues"), Counter(outcome[:2] for outcome in outcomes)
    lengths = range(1, max(outcome.turns for outcome in outcomes) + 1)
    won, lost = ([counts[success, n] for n in lengths] for success in (True, False))
    axes.bar(lengths, won, color=BLUE, label="succeeded")
    axes.bar(lengths, lost, bottom=won, color=ORANGE, label="failed")
    axes.set_xticks(lengths)
    facts = {**facts, "Dialogues": f"{len(outcomes):,}"}
    return page("Evaluation report", facts, figures, {"Length of dialogues": as_svg(axes)}, {})


def _learning_curve(curves: Curves, measure: str) -> str:
    axes = new_axes("dialogues", measure)
    window = moving_mean([getattr(outcome, measure) for outcome in curves.outcomes], WINDOW)
    axes.plot(*window, color=BLUE, label=f"callers, over the last {window[0][0]}")
    tested = [getattr(means, measure) for means in curves.tests.values()]
    axes.plot(list(curves.tests), tested, "o-", color=ORANGE, label=f"{curves.tested}, in tests")
    if curves.teacher:
        axes.axhline(getattr(curves.teacher, measure), color=GREY, linestyle="--", label="teacher")
    axes.set_xlim(left=0)
    if measure == "success":
        axes.set_ylim(0, 1.02)
    return as_svg(axes)


def _help_curve(curves: Curves) -> str:
    axes = new_axes("dialogues", "turns so far")
    axes.plot([0, *accumulate(curves.taught)], color=GREEN, label="taught")
    if curves.fallback:
        axes.plot([0, *accumulate(curves.fallback)], color=GREY, label="answered by the fallback")
    axes.set_xlim(left=0)
    return as_svg(axes)


def write_table(path: Path, table: Grid) -> None:
    files.write(path, write_csv(table[0], table[1:]))


def page(
    title: str,
    facts: Mapping[str, object],
    figures: Mapping[str, str],
    plots: Mapping[str, str],
    tables: Mapping[str, Grid],
    sample: Sequence[tuple[str, str]] = (),
) -> str:
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template: Template = Template(source, autoescape=True, undefined=StrictUndefined)
    images = {name: base64.b64encode(svg.encode()).decode() for name, svg in plots.items()}
    return template.render(
        title=title, facts=facts, figures=figures, images=images, tables=tables, sample=sample
    )

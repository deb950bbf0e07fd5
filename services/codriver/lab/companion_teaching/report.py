"""The companion-teaching study as a table, plots and a page."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from codriver import files
from codriver.lab import measures
from codriver.lab.companion_teaching import study
from codriver.lab.companion_teaching.study import Result, Results
from codriver.lab.measures import Estimate, estimate, margin, moving_mean
from codriver.lab.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, as_svg, new_axes
from codriver.lab.report import Grid, page, write_table

COLOURS = dict(zip(study.MAIN, (GREY, PURPLE, GREEN, ORANGE, BLUE), strict=True))
TESTED_AT = (100, 500, 1_000, 2_000, 6_000)
# Chen et al.'s own figures, partly read off their plots.
PAPER_TESTS = {
    500: {"none": 0.46, "ca": 0.50, "ea": 0.60, "eapc": 0.68},
    6_000: {"none": 0.71, "ca": 0.70, "ea": 0.75, "eapc": 0.77},
}
PAPER_TRAINING = {1_000: {"none": 0.55, "ca": 0.56, "ea": 0.68, "eapc": 0.71}}


def save_study(out: Path, results: Results, teacher: float) -> Grid:
    """Writes results.csv, learning.svg and report.html, and returns the table."""
    summaries = {arm: _summary(runs) for arm, runs in results.items()}
    names = [*summaries["guided"]]
    table = [["scheme", *(name.replace("_", " ") for name in names)]]
    rows = [["scheme", *(name + part for name in names for part in ("", "_margin"))]]
    for arm, summary in summaries.items():
        table.append([arm, *map(_shown, names, summary.values())])
        rows.append([arm, *(cell for figure in summary.values() for cell in _cells(figure))])
    write_table(out / "results.csv", rows)

    main = _training(results, teacher, 100, study.SAFE_UNTIL)
    long = _training(results, teacher, 1_000)
    plots = {
        "What callers meet: success over the last 100 dialogues": main,
        "The paper's figure 2: success over the last 1,000 dialogues": long,
        "The paper's figure 3: the student alone, in tests": _tests(results, teacher),
        "Failed dialogues against taught turns": _costs(results),
    }
    facts = {
        "Seeds": len(results["guided"]),
        "Teacher's success": f"{teacher:.3f}",
        "Bands and ±": "95% intervals over seeds",
        "Crosses": "the paper's own figures",
    }
    files.write(out / "learning.svg", main)
    tables = {"Ours": table, "The paper's": _published()}
    files.write(out / "report.html", page("Companion teaching", facts, {}, plots, tables))
    return table


def _summary(results: list[Result]) -> dict[str, Estimate | float | None]:
    """Means over seeds. A test that the arm did not take is None."""
    success = np.array([result.success for result in results])
    tests = {done: [result.tests[done][0] for result in results] for done in results[0].tests}
    # The fitted curve has one bend, so the early tests count only if the line is crossed early.
    regular = [done for done in tests if done > study.EARLY]
    slow = regular and np.mean(tests[regular[0]]) < measures.HITTING_LINE
    fitted = regular if slow else list(tests)
    return {
        "taught_turns": estimate([sum(result.taught) for result in results]),
        "failed_in_1000": estimate((1 - success[:, : study.OPENING]).sum(axis=1)),
        "worst_100": measures.worst_window(success[:, : study.SAFE_UNTIL], 100),
        "risk_index": estimate(measures.risk_index(success)),
        "hitting_time": measures.hitting_time(fitted, np.mean([tests[n] for n in fitted], axis=1)),
        **{f"test_{n}": estimate(tests[n]) if n in tests else None for n in TESTED_AT},
    }


def _shown(measure: str, figure: Estimate | float | None) -> str:
    if not isinstance(figure, Estimate):
        return "" if figure is None else "never" if math.isinf(figure) else f"{figure:,.0f}"
    return f"{figure:,.3f}" if measure.startswith(("test", "worst")) else f"{figure:,.0f}"


def _cells(figure: Estimate | float | None) -> list[str]:
    numbers = figure if isinstance(figure, Estimate) else (figure, None)
    return ["" if number is None else f"{number:.4f}" for number in numbers]


def _published() -> Grid:
    rows = {f"test at {done:,}": row for done, row in PAPER_TESTS.items()}
    rows |= {f"training, first {done:,}": row for done, row in PAPER_TRAINING.items()}
    cells = ([name, *(f"{success:.2f}" for success in row.values())] for name, row in rows.items())
    return [["", *PAPER_TESTS[500]], *cells]


def _band(axes: Axes, name: str, results: Results, x: ArrayLike, by_seed: ArrayLike) -> None:
    mean, spread = np.asarray(by_seed).mean(axis=0), margin(by_seed)
    turns = max(sum(result.taught) for result in results[name])
    axes.plot(x, mean, color=COLOURS[name], label=f"{name}, {turns:,} turns" if turns else name)
    axes.fill_between(x, mean - spread, mean + spread, color=COLOURS[name], alpha=0.15, linewidth=0)


def _finish(axes: Axes, teacher: float, published: Mapping[int, Mapping[str, float]]) -> str:
    axes.axhline(teacher, color="black", linestyle="--", linewidth=1, label="the teacher")
    for done, row in published.items():
        if done <= axes.get_xlim()[1]:
            colours = [COLOURS[strategy] for strategy in row]
            axes.scatter([done] * len(row), [*row.values()], c=colours, marker="x")
    axes.set(xlim=(0, None), ylim=(0, 1))
    return as_svg(axes)


def _training(results: Results, teacher: float, window: int, until: int | None = None) -> str:
    axes = new_axes("dialogues", f"success, last {window:,}")
    for name in study.MAIN:
        ends, curves = moving_mean([result.success[:until] for result in results[name]], window)
        _band(axes, name, results, ends[::10], curves[:, ::10])
    return _finish(axes, teacher, PAPER_TRAINING if window == 1_000 else {})


def _tests(results: Results, teacher: float) -> str:
    axes = new_axes("dialogues", "success")
    for name in study.MAIN:
        by_seed = [[means[0] for means in result.tests.values()] for result in results[name]]
        _band(axes, name, results, list(results[name][0].tests), by_seed)
    return _finish(axes, teacher, PAPER_TESTS)


def _costs(results: Results) -> str:
    axes = new_axes("taught turns", f"failed of the first {study.OPENING:,}")
    for name, runs in results.items():
        family = name.partition(",")[0]
        taught = np.mean([sum(result.taught[: study.OPENING]) for result in runs])
        failed = [result.success[: study.OPENING].count(0) for result in runs]
        style = {"label": name} if name == family else {"alpha": 0.4}
        axes.errorbar(
            taught, np.mean(failed), margin(failed), fmt="o", color=COLOURS[family], **style
        )
    axes.set_ylim(bottom=0)
    return as_svg(axes)

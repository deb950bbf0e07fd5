"""The study as files: tables, plots and a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from codriver import files
from codriver.lab.plots import BLUE, GREEN, GREY, ORANGE, PURPLE, figure_svg
from codriver.lab.report import page, write_table
from codriver.lab.seeking import tables
from codriver.lab.seeking.states import ACTIONS, ITEMS, SLOTS
from codriver.lab.seeking.study import FIXED_RATE, TEST_DIALOGUES, Results, SeedRun, StudyConfig

COLOURS = {"sarsa": ORANGE, FIXED_RATE: PURPLE, "ours": BLUE}
# Pale but for presenting, which is what the maps are about.
ACTION_COLOURS = ("#ffffff", "#d9dde3", "#f6d3b5", "#bcd6f2", GREEN)
MAP_TURN = 5  # Late enough for any slots to be reached, and long before the cap matters.


def save_study(out: Path, config: StudyConfig, results: Results) -> None:
    plots = {"Learning: the exact reward of the policy so far": learning_curves(results)}
    for name in ("sarsa", "ours", "optimum"):
        plots[f"When it presents: {name}"] = policy_maps(results, name)
    svgs = {title: figure_svg(figure) for title, figure in plots.items()}
    facts = {
        "Seeds": len(config.seeds),
        **{f"Dialogues to train {name}": f"{n:,}" for name, (_, n) in config.learners.items()},
        "Threshold": "the best of SS, LS, SL and LL (short or long dialogues, then lists)",
        "Bands": "from the worst seed to the best",
        "Maps": f"the first seed after {MAP_TURN} turns, including states that it seldom meets",
        "Discounted optimum": "what is best under SARSA's discount, scored without it",
        "Stars": "a paired t-test against the threshold, ** p < .005 and *** p < .001",
        "Published rows": "matched to conditions by size, as their labels are inconsistent",
    }
    inside, tests = tables.agreement(results)
    figures = {"Tests whose 95% interval holds the exact reward": f"{inside} of {tests}"}
    tested = f"The first seed on {TEST_DIALOGUES} dialogues: mean ± deviation"
    grids = {
        "Verdicts": tables.verdicts(results),
        "Exact reward, with 95% intervals over seeds": tables.exact_table(results),
        "Distance from the optimum": tables.distance_table(results),
        tested: tables.tested_table(results),
    }
    write_table(out / "results.csv", tables.results_csv(results))
    write_table(out / "tests.csv", tables.tests_csv(results, config.seeds))
    files.write(out / "report.html", page("Information seeking", facts, figures, svgs, grids))


def learning_curves(results: Results) -> Figure:
    figure = Figure(figsize=(10, 9), layout="constrained")
    for axes, runs in _panels(figure, results):
        for name in tables.learners(results):
            done = list(runs[0][name].curve)
            by_seed = np.array([list(run[name].curve.values()) for run in runs])
            lowest, highest = by_seed.min(axis=0), by_seed.max(axis=0)
            axes.plot(done, by_seed.mean(axis=0), ".-", color=COLOURS[name], label=name)
            axes.fill_between(done, lowest, highest, color=COLOURS[name], alpha=0.15, linewidth=0)
        best, threshold = runs[0]["optimum"].exact, runs[0]["threshold"].exact
        axes.axhline(best, color="black", linewidth=1, label="optimum")
        axes.axhline(threshold, color=GREY, linestyle="--", linewidth=1, label="best threshold")
        # An untrained policy can be hundreds below, which would flatten the part that matters.
        span = max(1.5 * (best - threshold), 25)
        axes.set_ylim(best - span, best + span / 15)
        axes.spines[["top", "right"]].set_visible(False)
    return _finish(figure, figure.axes[0].get_legend_handles_labels()[0], "dialogues", "reward")


def policy_maps(results: Results, name: str) -> Figure:
    figure = Figure(figsize=(10, 10), layout="constrained")
    for axes, runs in _panels(figure, results):
        axes.pcolormesh(
            np.arange(ITEMS + 1) + 0.5,
            np.arange(len(SLOTS) + 1) - 0.5,
            runs[0][name].policy[MAP_TURN],
            cmap=ListedColormap(ACTION_COLOURS),
            vmin=0,
            vmax=len(ACTIONS) - 1,
            rasterized=True,
        )
        axes.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
        axes.set_yticks(range(len(SLOTS)), [f"{f}, {c}" for f, c in SLOTS], fontsize=7)
    keys = [
        Patch(facecolor=colour, edgecolor=GREY, label=action)
        for action, colour in zip(ACTIONS, ACTION_COLOURS, strict=True)
    ]
    return _finish(figure, keys, "hits", "slots: unconfirmed, confirmed")


def _panels(figure: Figure, results: Results) -> Iterator[tuple[Axes, list[SeedRun]]]:
    for place, (condition, runs) in enumerate(results.items(), 1):
        axes = figure.add_subplot(-(-len(results) // 4), 4, place, xscale="log")
        axes.set_title("{}, {} noise\nitem {}, turn {}".format(*condition.cells), fontsize=9)
        axes.tick_params(labelsize=8)
        axes.minorticks_off()
        yield axes, runs


def _finish(figure: Figure, keys: Sequence[Artist], x_label: str, y_label: str) -> Figure:
    figure.legend(handles=keys, frameon=False, ncols=len(keys), loc="outside upper center")
    figure.supxlabel(x_label)
    figure.supylabel(y_label)
    return figure

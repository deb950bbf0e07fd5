"""The study's tables."""

from collections.abc import Callable
from itertools import chain
from statistics import fmean, stdev

from codriver.lab.measures import estimate, paired_p
from codriver.lab.report import Grid
from codriver.lab.seeking.published import PUBLISHED
from codriver.lab.seeking.study import Results, SeedRun
from codriver.lab.seeking.thresholds import THRESHOLDS

CONDITION = ["database", "noise", "item_penalty", "turn_penalty"]
MAIN = ["threshold", "sarsa", "ours", "optimum"]
_SHORT = ["database", "noise", "item", "turn"]


def learners(results: Results) -> list[str]:
    return [name for name, score in _any_run(results).items() if score.curve]


def results_csv(results: Results) -> Grid:
    return _table(results, CONDITION, MAIN, lambda runs, name: f"{_exact(runs, name):.4f}")


def tests_csv(results: Results, seeds: range) -> Grid:
    rows = [[*CONDITION, "seed", "policy", "exact", "mean", "deviation", "p"]]
    for condition, runs in results.items():
        for seed, run in zip(seeds, runs, strict=True):
            for name, (_, exact, tests, _) in run.items():
                figures = (f"{x:.4f}" for x in (exact, fmean(tests), stdev(tests)))
                rows.append([*condition.cells, str(seed), name, *figures, f"{_p(run, name):.3g}"])
    return rows


def exact_table(results: Results) -> Grid:
    def cell(runs: list[SeedRun], name: str) -> str:
        found = estimate([run[name].exact for run in runs])
        return f"{found if runs[0][name].curve else found.mean:.1f}"

    return _table(results, _SHORT, ["threshold", *learners(results), "optimum"], cell)


def distance_table(results: Results) -> Grid:
    def cell(runs: list[SeedRun], name: str) -> str:
        return f"{runs[0]['optimum'].exact - _exact(runs, name):z.1f}"

    names = [name for name in _any_run(results) if name not in ("threshold", "optimum")]
    return _table(results, _SHORT, names, cell)


def tested_table(results: Results) -> Grid:
    """The first seed alone, since the published table is of one run."""
    rows = [[*_SHORT, "published threshold", "published RL", "threshold", "sarsa", "ours"]]
    for condition, (run, *_) in results.items():
        cells = (
            f"{fmean(run[name].tests):.1f} ± {stdev(run[name].tests):.1f}{_stars(run, name)}"
            for name in ("threshold", "sarsa", "ours")
        )
        rows.append([*condition.cells, *PUBLISHED[condition], *cells])
    return rows


def verdicts(results: Results) -> Grid:
    """For each learner and each seed, the number of conditions in which a claim holds."""
    claims: dict[str, Callable[[SeedRun, str], bool]] = {
        "exact reward at least the best threshold's": lambda run, name: (
            run[name].exact >= run["threshold"].exact
        ),
        "not worse than it in the test, at p < .05": lambda run, name: (
            _lead(run, name) >= 0 or _p(run, name) >= 0.05
        ),
        "better than it in the test, at p < .005": lambda run, name: (
            _lead(run, name) > 0 and _p(run, name) < 0.005
        ),
        "within 2 points or 3% of the optimum": lambda run, name: (
            run["optimum"].exact - run[name].exact <= max(2, 0.03 * abs(run["optimum"].exact))
        ),
    }
    names, by_seed = learners(results), list(zip(*results.values(), strict=True))
    rows = [[f"conditions of {len(results)}, by seed", *names]]
    for claim, holds in claims.items():
        counts = ([sum(holds(run, name) for run in runs) for runs in by_seed] for name in names)
        rows.append([claim, *(" ".join(map(str, each)) for each in counts)])
    return rows


def agreement(results: Results) -> tuple[int, int]:
    """How many tests have the exact reward inside their 95% interval, and of how many."""
    # The four thresholds often coincide, and "threshold" stands for them.
    runs = chain(*results.values())
    scores = [score for run in runs for name, score in run.items() if name not in THRESHOLDS]
    found = [(estimate(score.tests), score.exact) for score in scores]
    return sum(abs(mean - exact) <= margin for (mean, margin), exact in found), len(found)


def _table(
    results: Results, header: list[str], names: list[str], cell: Callable[[list[SeedRun], str], str]
) -> Grid:
    """A row for each condition, and a column for each policy."""
    rows = ([*each.cells, *(cell(runs, name) for name in names)] for each, runs in results.items())
    return [header + names, *rows]


def _any_run(results: Results) -> SeedRun:
    return next(iter(results.values()))[0]


def _exact(runs: list[SeedRun], name: str) -> float:
    return fmean(run[name].exact for run in runs)


def _p(run: SeedRun, name: str) -> float:
    return paired_p(run[name].tests, run["threshold"].tests)


def _lead(run: SeedRun, name: str) -> float:
    return fmean(run[name].tests) - fmean(run["threshold"].tests)


def _stars(run: SeedRun, name: str) -> str:
    if (p := _p(run, name)) >= 0.005:
        return ""
    return (" ***" if p < 0.001 else " **") + (" worse" if _lead(run, name) < 0 else "")

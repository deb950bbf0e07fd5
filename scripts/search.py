"""Coordinate search over a dataclass of settings, shared by the fitting scripts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed


def climb(
    start: Any,
    neighbours: dict[str, Callable[[Any], Iterable[Any]]],
    gain: Callable[[Any], float],
    least_gain: float,
) -> Any:
    """Change one field at a time, until no change raises `gain` by more than `least_gain`."""
    best, height = start, gain(start)
    with Parallel(n_jobs=-1) as parallel:
        improved = True
        while improved:
            improved = False
            for name, around in neighbours.items():
                current = getattr(best, name)
                trials = [replace(best, **{name: v}) for v in around(current) if v != current]
                gains = parallel(delayed(gain)(trial) for trial in trials)
                if max(gains) > height + least_gain:
                    best, height, improved = trials[gains.index(max(gains))], max(gains), True
                    print(f"{height:.4f} {name}={getattr(best, name)}", flush=True)
    return best

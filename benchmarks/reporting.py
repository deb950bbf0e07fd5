"""How a figure is printed. A shared machine drifts, so a ratio is the median of several."""

from statistics import median

ROUNDS = 5


def report(title, figure):
    print(f"{title}: {figure}", flush=True)


def compare(title, pairs, figure=float, show=str):
    """Each pair is a run of ours and one of the peer's. It shows the median pair."""
    ratios = [figure(ours) / figure(theirs) for ours, theirs in pairs]
    ours, theirs = pairs[ratios.index(middle := median(ratios))]
    spread = f"{middle:.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
    report(title, f"{spread}\n    {show(ours)}\n    against {show(theirs)}")

"""Counts the channel's tables on real calls, then compares its lists with the real ones.

Usage: python -m scripts.fit_channel DSTC2_TRAIN_DIR DOMAIN_DIR [HELD_OUT_DIR]
"""

import json
import sys
from bisect import bisect
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from codriver.dialogue.acts import DONTCARE, THIS, Act, Acts, Hypothesis
from codriver.domain.domain import Domain, load_domain
from codriver.lab.dstc2 import find_logs, flatten, read_call
from codriver.simulator import channel
from codriver.simulator.channel import SCORE_EDGES, SHARE_STEPS, utterance_kind

Sample = tuple[Acts, list[Hypothesis]]


def plain(acts: Acts) -> Acts:
    """A lost `thankyou` changes nothing, so it does not count as an error."""
    return tuple(act for act in acts if act.type != "thankyou")


def error_kind(meant: Acts, heard: Acts) -> str:
    lost, extra = set(meant) - set(heard), set(heard) - set(meant)
    if not lost:
        return "insert" if extra else "correct"
    if not extra:
        return "drop" if heard else "null"
    if any(same_but_for_value(old, new) for old in lost for new in extra):
        return "substitute"
    return "replace"


def same_but_for_value(old: Act, new: Act) -> bool:
    return old.type == new.type and (old.slot == new.slot or old.type == "request")


def read_samples(folder: Path) -> list[list[Sample]]:
    calls = []
    for call in map(read_call, find_logs(folder)):
        samples = []
        for turn, label in zip(call.log.turns, call.labels or [], strict=True):
            merged: dict[frozenset[Act], float] = defaultdict(float)
            for score, acts in turn.hypotheses:
                merged[frozenset(plain(acts))] += score
            ranked = sorted(((p, tuple(sorted(acts))) for acts, p in merged.items()), reverse=True)
            if ranked and (meant := plain(flatten(label.acts))):
                samples.append((meant, [Hypothesis(*entry) for entry in ranked]))
        calls.append(samples)
    return calls


def count(domain: Domain, calls: list[list[Sample]]) -> dict[str, dict[str, float]]:
    tables: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for call in calls:
        history = "heard"
        for meant, heard in call:
            kind, errors = utterance_kind(meant), [error_kind(meant, acts) for _, acts in heard]
            band = bisect(SCORE_EDGES[1:-1], heard[0].score)
            tables[f"top {kind} {history}"][f"{band} {errors[0]}"] += 1
            tables[f"length {band}"][str(len(heard))] += 1
            history = "heard" if errors[0] == "correct" else "misheard"
            for rank, (score, acts) in enumerate(heard):
                if rank:
                    place = "second" if rank == 1 else "later"
                    state = "found" if "correct" in errors[:rank] else "missing"
                    tables[f"{place} {kind} {state}"][errors[rank]] += 1
                    share = score / sum(later.score for later in heard[rank:])
                    step = min(int(share * SHARE_STEPS), SHARE_STEPS - 1)
                    tables[f"share {place} {band}"][str(step)] += 1
                for act in sorted(set(acts) - set(meant)):  # Weighed by score, as trackers do.
                    if errors[rank] != "substitute":
                        table = "inserted" if errors[rank] == "insert" else "replacing"
                        tables[table][spurious_kind(domain, act)] += score
                    elif act.value:
                        substitute = DONTCARE if act.value == DONTCARE else "value"
                        tables["substitute"][substitute] += score
    return {
        key: {outcome: round(row[outcome], 1) for outcome in sorted(row)}
        for key, row in sorted(tables.items())
    }


def spurious_kind(domain: Domain, act: Act) -> str:
    if act.type == "inform" and act.value == DONTCARE:
        return THIS if act.slot == THIS else DONTCARE
    return "name" if act.slot == domain.name_slot and act.value else act.type


def describe(title: str, samples: list[Sample]) -> None:
    tops = Counter(error_kind(meant, heard[0].acts) for meant, heard in samples)
    print(title, {kind: round(number / len(samples), 3) for kind, number in tops.most_common()})
    print(f"  length {fmean(len(heard) for _, heard in samples):.2f}", end=", ")
    print(f"top score {fmean(heard[0].score for _, heard in samples):.3f}", end=", ")
    on_truth = [sum(p for p, acts in heard if {*acts} == {*meant}) for meant, heard in samples]
    print(f"score of the truth {fmean(on_truth):.3f}, listed {fmean(map(bool, on_truth)):.3f}")
    right: dict[int, list[bool]] = defaultdict(list)
    for meant, heard in samples:
        for act in {act for _, acts in heard for act in acts if act.type == "inform"}:
            summed = sum(score for score, acts in heard if act in acts)
            right[min(int(summed * 5), 4)].append(act in meant)
    print("  values that are right, by score", [round(fmean(right[n]), 2) for n in sorted(right)])


if __name__ == "__main__":
    domain = load_domain(Path(sys.argv[2]))
    tables = count(domain, read_samples(Path(sys.argv[1])))
    rows = ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in tables.items())
    channel.COUNTS.write_text(f"{{\n{rows}\n}}\n")
    for folder in (sys.argv[1], *sys.argv[3:]):
        calls, chance, simulated = read_samples(Path(folder)), Random(0), []
        for call in calls:
            noisy = channel.Channel(domain, chance)
            simulated += [(meant, noisy.transmit(meant)) for meant, _ in call]
        describe(f"{Path(folder).name}, real:", [sample for call in calls for sample in call])
        describe(f"{Path(folder).name}, simulated:", simulated)

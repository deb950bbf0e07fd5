"""Random draws named by what they are for, so that replicas, retries and reruns agree."""

import hashlib
import random


def derive(seed: int, *names: object) -> int:
    """A 63-bit number fixed by the seed and the names, such as (dialogue, turn, purpose)."""
    digest = hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def uniform(seed: int, *names: object) -> float:
    return (derive(seed, *names) >> 10) / (1 << 53)


def generator(seed: int, *names: object) -> random.Random:
    return random.Random(derive(seed, *names))

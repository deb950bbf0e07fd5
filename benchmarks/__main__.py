"""`make bench`: each interface beside its peer, in one run. Run it on a quiet machine.

python -m benchmarks [serve memory kafka library train commands scale crowd soak]
"""

import sys

from benchmarks import library, offline, scale, serving

USUAL = {
    "serve": serving.on_one_machine,
    "memory": serving.resident,
    "kafka": serving.on_kafka,
    "library": library.bot,
    "train": offline.training,
    "commands": offline.commands,
    "scale": scale.tenfold,
    "crowd": scale.crowd,
}
SECTIONS = USUAL | {"soak": scale.soak}

if __name__ == "__main__":
    if not SECTIONS.keys() >= {*sys.argv[1:]}:
        sys.exit(__doc__)
    for name in sys.argv[1:] or USUAL:
        SECTIONS[name]()

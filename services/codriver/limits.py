"""Every fixed limit. docs/reference.md lists them, and a test keeps the two in step."""

from codriver.errors import TooLarge

MESSAGE_BYTES = 65_536
TEXT_CHARACTERS = 2_000
NBEST_CHARACTERS = 5_000
HYPOTHESES = 50
ACTS_PER_HYPOTHESIS = 20
AUDIO_BYTES = 12_582_912
AUDIO_SECONDS = 30
WAITING_AUDIO = 16
REPORTED_ACTS = 200
LIVE_TURNS = 200
SIMULATED_TURNS = 20
BUSY_TURNS = 1_000
WAITING_TURNS = 2_000
SIMULATED_CALLERS = 512
FINISHED_DIALOGUES = 20_000
EVICTED_DIALOGUES = 1_000_000
EVENT_LINE_BYTES = 4_194_304
LOGINS = 1_000
GUIDELINES_BYTES = 32_768
LONGEST_LIST = 20  # Features are scaled by it.
SEARCH_SLOTS = 50
TABLE_BYTES = 268_435_456
DOCUMENT_BYTES = 16_777_216
YAML_BYTES = 2_097_152
YAML_DEPTH = 10


def enforce(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"{name}: {size:,} is over the limit of {limit:,}")

"""What each Whisper model costs, and how often its n-best list is understood as the text is."""

import subprocess
import sys
import time

from codriver.dialogue.acts import WELCOME
from codriver.domain.domain import load_domain
from codriver.understanding.reader import BuiltInReader
from codriver.understanding.speech import read_wav
from codriver.understanding.whisper import Whisper

MODELS = ["openai/whisper-tiny", "openai/whisper-base", "openai/whisper-small"]
SENTENCES = [
    "I want a cheap Italian restaurant in the centre of town.",
    "What is the phone number?",
    "Thank you, goodbye.",
    "Thai food in the north",
    "an expensive Lebanese restaurant",
    "yes",
    "I don't care",
    "is there anything else",
    "moderately priced Korean food",
    "what is the address and post code",
]


def main() -> None:
    reader = BuiltInReader(load_domain())
    for name in sys.argv[1:] or MODELS:
        whisper, understood, seconds = Whisper(name), 0, 0.0
        for text in SENTENCES:
            voice = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text]
            samples, began = read_wav(subprocess.check_output(voice)), time.process_time()
            nbest = whisper.transcribe(samples)
            seconds += time.process_time() - began
            best = reader.read(nbest, WELCOME)[0]
            understood += set(best.acts) == set(reader.likeliest_acts(text, WELCOME))
        count = len(SENTENCES)
        print(f"{name}: {seconds / count:.1f} CPU s a turn, {understood} of {count} understood")


if __name__ == "__main__":
    main()

"""Unicode's normal forms, at a cost in step with a text's length."""

import re
import unicodedata
from typing import Literal

# Python sorts a run of combining marks in quadratic time. No language has more than 30 in a row
# (UAX 15, "Stream-Safe Text Format"), so such a run is cut. The two letters decompose to marks.
LONG_RUN = re.compile(r"((?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30})")
GROWTH = 8  # Spelling out such signs as ½ and ㎡ may add a quarter, and this many characters.


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """One sign can stand for 18 letters. A text that is full of such signs keeps them."""
    if text.isascii():
        return text
    if form == "NFC":
        return _in_pieces(form, text)
    spelt_out, kept = _in_pieces("NFKD", text), _in_pieces("NFD", text)
    decomposed = spelt_out if len(spelt_out) <= 1.25 * len(kept) + GROWTH else kept
    return decomposed if form == "NFKD" else _in_pieces("NFC", decomposed)


def _in_pieces(form: Literal["NFC", "NFD", "NFKD"], text: str) -> str:
    return "".join([unicodedata.normalize(form, piece) for piece in LONG_RUN.split(text)])

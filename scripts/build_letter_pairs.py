"""Print the table of letter pairs in dshconf/secrets/randomness.py.

It counts the distinct words of Python's standard library, and pairs of pinyin syllables, since many users write those.
"""

import math
import re
import sysconfig
from collections import Counter
from itertools import pairwise, product
from pathlib import Path
from string import ascii_lowercase

_SYLLABLES = {
    "b p m f d t n l g k h": "a o e i u ai ei ao ou an en ang eng ong",
    "zh ch sh r z c s g k h": "a e u ai ao ou an en ang eng ong ua uo ui uan un uang",
    "j q x l n": "i u ia ie iao iu ian in iang ing iong ue uan un",
    "y w": "a i u ao ou an in ang ing ong ue uan un ei en",
}
_PINYIN_SHARE = 0.2


def shares(words: list[str]) -> dict[tuple[str, str], float]:
    pairs = Counter(pair for word in words for pair in pairwise(word))
    total = sum(pairs.values())
    return {pair: count / total for pair, count in pairs.items()}


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    files = (file for file in library.glob("**/*.py") if not {"test", "site-packages"} & set(file.parts))
    words = Counter(
        word.lower() for file in files for word in re.findall(r"[A-Z]?[a-z]{2,}", file.read_text("latin-1"))
    )
    syllables = [a + b for starts, ends in _SYLLABLES.items() for a, b in product(starts.split(), ends.split())]
    code = shares([word for word, count in words.items() if count > 1])
    pinyin = shares([first + second for first, second in product(syllables, repeat=2)])
    for first in ascii_lowercase:
        row = [
            (1 - _PINYIN_SHARE) * code.get((first, second), 0) + _PINYIN_SHARE * pinyin.get((first, second), 0) + 1e-7
            for second in ascii_lowercase
        ]
        print("".join(f"{min(12, round(-math.log2(share / sum(row)))):x}" for share in row))


if __name__ == "__main__":
    main()

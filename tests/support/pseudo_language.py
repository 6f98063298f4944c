"""Runs dshconf in a made-up Chinese, in which each English word of a translated text is an ideograph.

So a test does not depend on the real translation, and any English that is left was never offered for translation.
"""

import gettext
import re
import sys

from dshconf.base import language

_KEPT = re.compile(r"(\{[^{}]*\}|`[^`]*`|--[a-z-]+)")


def pseudo(text):
    """As in Chinese, no space stands between a word and an argument."""
    pieces = _KEPT.split(text.rpartition("\x04")[2])
    for number in range(0, len(pieces), 2):
        words = re.sub(r"[A-Za-z][A-Za-z'-]*", "文", pieces[number])
        pieces[number] = re.sub(" *文 *", "文", words).replace(", ", "，").replace(": ", "：").replace("; ", "；")
    return "".join(pieces)


class Pseudo(gettext.NullTranslations):
    def __init__(self):
        super().__init__()
        self._catalog = {}

    def gettext(self, message):
        return pseudo(message)

    def ngettext(self, msgid1, msgid2, n):
        return pseudo(msgid2)


if __name__ == "__main__":
    from dshconf.cli.main import main

    language.speak_chinese = lambda: setattr(language, "catalog", Pseudo())
    sys.argv[0] = "dshconf"
    main()

"""A class's name tells it from every other, and only dshconf's own words count as known."""

import ast
from collections import Counter

import pytest
from sandbox import ROOT

from dshconf.secrets.known_words import KnownWords


@pytest.mark.slow
def test_only_the_masked_forms_of_a_finding_share_their_names():
    trees = [ast.parse(file.read_bytes()) for file in (ROOT / "dshconf").rglob("*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert {name for name, count in names.items() if count > 1} == {"Finding", "Location", "Related"}


def test_a_word_of_a_file_beside_the_package_is_not_published():
    assert KnownWords.is_own("bundle")
    assert not KnownWords.is_own("aardvark")

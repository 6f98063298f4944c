"""The Chinese catalog has exactly today's messages. After changing one, run scripts/build_translations.py."""

import runpy
from types import SimpleNamespace

import pytest
from sandbox import ROOT


@pytest.fixture(scope="module")
def catalog():
    script = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "build_translations.py")))
    wanted = {script.key_of(entry): entry for entries in script.extracted().values() for entry in entries}
    return SimpleNamespace(script=script, wanted=wanted, stored=script.stored())


def test_each_message_has_a_translation_with_its_placeholders_and_commands(catalog):
    faults = []
    for key, entry in catalog.wanted.items():
        stored = catalog.stored.get(key)
        if fault := catalog.script.fault_of(entry, catalog.script.text_of(stored) if stored else ""):
            faults.append(f"{entry.locations[0][0]}: {key[1]!r}: {fault}")
    assert not faults, f"{len(faults)} faults, such as\n" + "\n".join(faults[:20])


def test_no_entry_has_outlived_its_message(catalog):
    stored = {(entry.context, entry.id) for entry in catalog.stored.values()}
    assert stored - {(entry.context, entry.id) for entry in catalog.wanted.values()} == set()


def test_code_page_936_has_each_character_that_a_translation_brings(catalog):
    brought = {c for key, entry in catalog.stored.items() for c in catalog.script.text_of(entry) if c not in key[1]}
    assert {character for character in brought if not character.encode("gbk", "ignore")} == set()


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        ("为 {row} 运行 `check --fix`", True),
        ("", False),
        ("运行 `check --fix`", False),
        ("为 {line} 运行 `check --fix`", False),
        ("为 {row} 运行 `检查 --fix`", False),
        ("为 {row 运行 `check --fix`", False),
    ],
)
def test_a_faulty_translation_is_told_from_a_sound_one(catalog, text, is_sound):
    entry = catalog.script.Entry("run `check --fix` for {row}", flags=[catalog.script.TEMPLATE])
    assert (catalog.script.fault_of(entry, text) is None) == is_sound

"""A line that is read without typer means what typer would make of it."""

import random

import pytest
from typer.main import get_command

from dshconf.cli.app import build_app
from dshconf.cli.commands import COMMANDS, JOBS, declared
from dshconf.cli.declarations import CliGroup
from dshconf.cli.plain_line import read_plain

WORDS = ["web", "a=b", "3", "0", "1.5", "nan", " 2", "", "json", "JSON", "linux", "中 文", "--", "-", "-x", "-h"]


def random_line(rng, command):
    line = [word for option in command.options if option.is_required for word in (*option.notation.flags, "web")]
    for _ in range(rng.randrange(6)):
        flag = rng.choice(rng.choice(command.options).notation.flags) if command.options else "--no"
        word = rng.choice(WORDS)
        forms = [[flag], [flag, word], [f"{flag}={word}"], [flag + word], [flag[:-1]]]
        line += rng.choice(forms) if rng.random() < 0.6 else [word]
    return line


@pytest.mark.parametrize("name", COMMANDS)
def test_typer_agrees_on_every_line_that_is_read(name, monkeypatch):
    found = declared(name)
    commands = {(name,): found}
    if isinstance(found, CliGroup):
        commands = {(name, word): inner for word, inner in found.commands.items()}
    root, rng, seen = get_command(build_app(name)), random.Random(name), []
    for start, command in commands.items():
        monkeypatch.setattr(command, "run", lambda line: seen.append(line) or 0)
        read = 0
        for _ in range(400):
            line = [*start, *random_line(rng, command)]
            if plain := read_plain(line):
                seen.clear()
                root.main(line, standalone_mode=False)
                (given,) = seen
                assert repr(sorted(plain[1].values.items())) == repr(sorted(given.values.items())), line
                assert (plain[0], plain[1].words, plain[1].repeated) == (command, given.words, given.repeated), line
                read += 1
        assert read


def test_each_example_of_the_help_is_read():
    examples = [example for commands in JOBS.values() for each in commands.values() for example in each]
    assert [example for example in examples if read_plain(example.split()) is None] == []

"""Read `.env` files as Node's `util.parseEnv` does. python-dotenv differs: it expands `${X}` and strips a BOM."""

from __future__ import annotations

from collections.abc import Mapping

from dshconf.base.named_tuple import NamedTuple

_SPACE = " \t\n"


class Assignment(NamedTuple):
    value: str
    line: int


def read_dotenv(text: str) -> dict[str, Assignment]:
    text = text.replace("\r", "").rstrip(_SPACE)
    found: dict[str, Assignment] = {}
    position, line, counted = _skip_space(text, 0), 1, 0
    line_end = -1
    while position < len(text):
        if position > line_end:
            line_end = _line_end(text, position)
        equals = text.find("=", position, line_end)
        if text[position] in "\n#":
            position = line_end + 1
            continue
        if equals < 0:
            position = _skip_space(text, line_end)
            continue
        line += text.count("\n", counted, position)
        counted = position
        name = text[position:equals].strip(_SPACE)
        if equals + 1 == line_end:
            value, position = "", line_end
        elif not name:
            position = _skip_space(text, equals + 1)
            continue
        else:
            name = name.removeprefix("export ").strip(_SPACE)
            value, position = _value(text, _skip_space(text, equals + 1))
        if name:
            found[name] = Assignment(value, line)
    return found


def assignment_text(name: str, value: str) -> str | None:
    """Return the line that is read back as this variable, or None: the format has no escape for a quote."""
    for quote in ("'", "`", '"', ""):
        line = f"{name}={quote}{value}{quote}\n"
        # An open quote would reach into the lines that follow.
        read = read_dotenv(f"{line}_=_'`\"")
        if next(iter(read.items()), None) == (name, Assignment(value, 1)) and "_" in read:
            return line
    return None


def _value(text: str, start: int) -> tuple[str, int]:
    """A value, and where reading goes on."""
    quote, line_end = text[start : start + 1], _line_end(text, start)
    if quote not in ("'", '"', "`"):
        return text[start:line_end].partition("#")[0].strip(_SPACE), _skip_space(text, line_end)
    closing = text.find(quote, start + 1)
    if closing < 0:
        return text[start:line_end], _skip_space(text, line_end)
    value = text[start + 1 : closing]
    return value.replace("\\n", "\n") if quote == '"' else value, _line_end(text, closing) + 1


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _skip_space(text: str, position: int) -> int:
    while position < len(text) and text[position] in _SPACE:
        position += 1
    return position


def dotenv_text(variables: Mapping[str, str]) -> str:
    """Return the text of a `.env` file, with those of the variables that it can hold."""
    return "".join(assignment_text(name, value) or "" for name, value in variables.items())

"""The top level of a JavaScript file: what it imports, exports and declares.

A syntax tree takes some 40 times the memory of its source, so none is kept. A large file is parsed in pieces, without
the insides of its functions, and a statement is parsed again in full when somebody asks for it.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from tree_sitter import Node

from dshconf.base.named_tuple import NamedTuple
from dshconf.plugins.javascript.hollow import HollowText, insides_of
from dshconf.plugins.javascript.tree import parse, string_value, text_of

_PIECE_BYTES, LARGEST_PIECE_BYTES = 256 << 10, 2 << 20
_LATE_IMPORTS = (re.compile(rb"import\s*\("), re.compile(rb"require\s*\("))  # faster than one pattern for both
_IMPORTED_FROM = re.compile(rb"""(?:from|import)\s*(?:"[^"\n]*"|'[^'\n]*')(?:\s*with\s*\{[^{}]*\})?""")
_DECLARATIONS = ("lexical_declaration", "variable_declaration")
_NAMED = ("function_declaration", "generator_function_declaration", "class_declaration")
NAMESPACE = "*"


class StaticImport(NamedTuple):
    """An import without which the file does not load."""

    specifier: str
    offset: int
    names: tuple[str, ...] = ()
    has_attributes: bool = False  # such as `with {type: 'json'}`


class JsModule:
    """A file's top level. If it is not `understood`, the tables may lack some of it, or hold too much."""

    def __init__(self, source: bytes, largest_piece: int = LARGEST_PIECE_BYTES) -> None:
        self.source = source
        self.requests: list[StaticImport] = []
        self.requires: list[StaticImport] = []  # calls of `require` that always run
        self.late_imports: list[str] = []  # of every `import()` and `require()`; "" for a computed name
        self.imports: dict[str, tuple[str, str]] = {}  # a local name, to a specifier and the name there
        self.exports: dict[str, str] = {}  # an exported name, to the local one
        self.stars: list[str] = []
        self.declared: dict[str, int] = {}  # a name, or an `a.b` that is assigned to, to the offset of its statement
        self.esm_offset: int | None = None  # of the first `import` or `export`
        self.understood = True
        self.has_effects = False  # a statement does more than import, export or declare
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._trees: dict[int, Node] = {}
        self._may_have_returned = False
        self._read(largest_piece)

    @property
    def specifiers(self) -> list[str]:
        """All that it imports: first what it always does, then the rest, with "" for a computed name."""
        return [*(request.specifier for request in self.requests), *self.late_imports]

    def line_at(self, offset: int) -> int:
        return self.source.count(b"\n", 0, offset) + 1

    def line_of(self, node: Node) -> int:
        """Return the line of a node that is part of a statement from `statement_at`."""
        root = node
        while root.parent:
            root = root.parent
        number = next(number for number, tree in self._trees.items() if tree == root)
        return self.line_at(self._starts[number] + node.start_byte)

    def statement_at(self, offset: int) -> Node | None:
        """Return the top-level statement that holds an offset, in a tree of its own."""
        number = bisect_right(self._starts, offset) - 1
        if number < 0 or offset >= self._ends[number]:
            return None
        if number not in self._trees:
            self._trees[number] = parse(self.source[self._starts[number] : self._ends[number]])
            # QuickJS may have vouched for a function that tree-sitter does not understand.
            self.understood &= not self._trees[number].has_error
        return self._trees[number].named_child(0)

    def node_at(self, offset: int) -> Node | None:
        """Return the token at an offset, or None between the statements."""
        if (statement := self.statement_at(offset)) is None:
            return None
        inner = offset - self._starts[bisect_right(self._starts, offset) - 1]
        return statement.descendant_for_byte_range(inner, inner + 1)

    def forget_trees(self) -> None:
        self._trees.clear()

    def _read(self, largest_piece: int) -> None:
        start, size = 0, _PIECE_BYTES
        while start < len(self.source):
            end = self._read_piece(start, size)
            if end == start and size >= largest_piece:
                self.understood = False
                return
            start, size = end, size * 2 if end == start else _PIECE_BYTES

    def _read_piece(self, start: int, size: int) -> int:
        """Read the statements that lie wholly in a piece, and return where the next piece starts."""
        piece, is_cut = self.source[start : start + size], start + size < len(self.source)
        late = _late_import_offsets(piece, len(piece))
        # A piece that had to grow starts with a huge statement, whose tree must fit in memory when it is asked for.
        hollow = HollowText(piece, insides_of(piece, late) if size == _PIECE_BYTES else ())
        root, statements, end = _parse_piece(hollow.text, is_cut)
        is_sound = bool(statements) if is_cut else not root.has_error
        if hollow.text != piece and not (is_sound and hollow.is_code(root, end)):
            hollow = HollowText(piece, ())
            root, statements, end = _parse_piece(piece, is_cut)
        self.understood &= is_cut or not root.has_error
        for statement in statements:
            if not statement.is_extra or statement.is_error:
                self._starts.append(start + hollow.in_source(statement.start_byte))
                self._ends.append(start + hollow.in_source(statement.end_byte))
                self._add(statement, self._starts[-1], self._ends[-1])
        for at in _late_import_offsets(hollow.text, end) if late else ():
            callee = root.descendant_for_byte_range(at, at + 1)
            if callee and callee.type in ("import", "identifier") and text_of(callee) in ("import", "require"):
                call = callee.parent
                if call and call.type != "call_expression":
                    call = call.parent
                if call and call.type == "call_expression" and (given := arguments_of(call)):
                    self.late_imports.append(string_value(given[0]) or "")
        return start + hollow.in_source(end)

    def _add(self, statement: Node, offset: int, end: int) -> None:
        kind = statement.type
        self.has_effects |= kind not in ("import_statement", "export_statement", *_DECLARATIONS, *_NAMED)
        if kind in ("import_statement", "export_statement"):
            self.esm_offset = offset if self.esm_offset is None else self.esm_offset
            self._add_import_or_export(statement, offset)
        elif kind in _DECLARATIONS or kind in _NAMED:
            self.declared.update((name, offset) for name, _ in declared_by(statement))
            for declarator in statement.named_children if kind in _DECLARATIONS else ():
                self._add_require(field(declarator, "value"), offset)
        elif kind == "expression_statement" and (expression := statement.named_child(0)):
            target = field(expression, "left") if expression.type == "assignment_expression" else None
            if target and target.type == "member_expression":
                self.declared[text_of(target)] = offset
            self._add_require(field(expression, "right") if target else expression, offset)
        elif b"return" in self.source[offset:end]:
            self._may_have_returned = True

    def _add_require(self, call: Node | None, offset: int) -> None:
        if call and call.type == "call_expression" and not self._may_have_returned:
            callee = field(call, "function")
            given = arguments_of(call) if callee and callee.type == "identifier" and callee.text == b"require" else []
            if given and (specifier := string_value(given[0])):
                self.requires.append(StaticImport(specifier, offset))

    def _add_import_or_export(self, statement: Node, offset: int) -> None:
        source, parts = field(statement, "source"), {part.type: part for part in statement.children}
        specifier = string_value(source) or ""
        self.understood &= source is None or bool(specifier)
        taken = dict(_imported_names(parts["import_clause"])) if "import_clause" in parts else {}
        for member in parts["export_clause"].named_children if "export_clause" in parts else ():
            if member.type == "export_specifier":
                name, alias = _name_and_alias(member)
                self.exports[alias] = f"export {alias}" if source else name
                if source:
                    taken[f"export {alias}"] = name
        if "namespace_export" in parts:
            alias = _name(parts["namespace_export"].children[-1])
            self.exports[alias], taken[f"export {alias}"] = f"export {alias}", NAMESPACE
        elif "*" in parts:
            self.stars.append(specifier)
        names = [name for name, _ in declared_by(inner)] if (inner := field(statement, "declaration")) else []
        self.declared.update(dict.fromkeys(names, offset))
        if "default" in parts:
            self.exports["default"] = names[0] if names else "default"
            self.declared["default"] = offset
        else:
            self.exports.update((name, name) for name in names)
        if specifier:
            self.imports.update((local, (specifier, name)) for local, name in taken.items())
            wanted = tuple(name for name in taken.values() if name != NAMESPACE)
            self.requests.append(StaticImport(specifier, offset, wanted, "import_attribute" in parts))


def head_of(source: bytes) -> JsModule | None:
    """Read only as far as the last import may stand, which is seldom far. None if no statement ends there."""
    end = max((found.end() for found in _IMPORTED_FROM.finditer(source)), default=0)
    head = JsModule(source[:end]) if end < len(source) // 2 else None
    return head if head and head.understood else None


def _late_import_offsets(text: bytes, end: int) -> list[int]:
    return sorted(found.start() for pattern in _LATE_IMPORTS for found in pattern.finditer(text, 0, end))


def _parse_piece(text: bytes, is_cut: bool) -> tuple[Node, list[Node], int]:
    """Return the root, the statements to read, and where they end."""
    if not is_cut:
        root = parse(text)
        return root, root.children, len(text)
    root = parse(text, is_of_use=_before_the_cut)
    statements = _before_the_cut(root)
    return root, statements, statements[-1].end_byte if statements else 0


def _children(node: Node) -> Iterator[Node]:
    """Yield them one by one, since a statement that is cut off falls apart into as many as it has tokens."""
    cursor = node.walk()
    has_more = cursor.goto_first_child()
    while has_more and cursor.node:
        yield cursor.node
        has_more = cursor.goto_next_sibling()


def _before_the_cut(root: Node) -> list[Node]:
    """The leading statements of a piece that are surely whole. The last sound one may go on beyond the cut."""
    sound: list[Node] = []
    for child in _children(root):
        if child.has_error or not (child.is_extra or child.type.endswith(("_statement", "_declaration", "_line"))):
            break
        if not child.is_extra:
            sound.append(child)
    return sound[:-1]


def _imported_names(clause: Node) -> Iterator[tuple[str, str]]:
    for part in clause.named_children:
        if part.type == "identifier":
            yield text_of(part), "default"
        elif part.type == "namespace_import":
            yield text_of(part.children[-1]), NAMESPACE
        for member in part.named_children if part.type == "named_imports" else ():
            if member.type == "import_specifier":
                name, alias = _name_and_alias(member)
                yield alias, name


def _name_and_alias(member: Node) -> tuple[str, str]:
    name = field(member, "name") or member
    return _name(name), _name(field(member, "alias") or name)


def _name(node: Node) -> str:
    """Minifiers write other scripts as escapes, which stand for the same name."""
    text = text_of(node)[1:-1] if node.type == "string" else text_of(node)
    if "\\" not in text:
        return text
    return re.sub(r"\\u(?:\{([\da-fA-F]{1,5})\}|([\da-fA-F]{4}))", lambda code: chr(int(code[1] or code[2], 16)), text)


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def parts_of(node: Node | None) -> list[Node]:
    """List a node's named children, without the comments."""
    return [part for part in node.named_children if not part.is_extra] if node else []


def arguments_of(call: Node) -> list[Node]:
    given = field(call, "arguments")
    return parts_of(given) if given and given.type == "arguments" else []


def declared_by(statement: Node) -> Iterator[tuple[str, Node]]:
    """Yield each name that a statement declares, with its declarator, function or class."""
    if statement.type in _NAMED and (name := field(statement, "name")):
        yield _name(name), statement
    for declarator in statement.named_children if statement.type in _DECLARATIONS else ():
        yield from ((bound, declarator) for bound in names_in(field(declarator, "name")))


def names_in(pattern: Node | None) -> Iterator[str]:
    """Yield the names that a parameter or a pattern binds."""
    waiting = [pattern]
    while waiting:
        node = waiting.pop()
        if node and node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield _name(node)
        elif node:
            inner = field(node, "left") or field(node, "value")
            waiting += [inner] if inner else node.named_children

"""A profile's layers as pieces that can be left out one by one: entries, inserted rows and added bundles."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from dshconf.base.findings import Location
from dshconf.base.frozen import frozen
from dshconf.base.messages import Message, msg
from dshconf.composition.layers import Layer, Source
from dshconf.home.stack import Stack
from dshconf.syntax.document import Document
from dshconf.syntax.values import Value, as_text, truthy, value_at


@frozen(eq=False)
class Piece:
    kind: Literal["entry", "row", "bundle"]
    layer: Layer
    location: Location  # for a bundle, its line in the profile's package.json
    value: Value = None  # the patch or the row
    entry: int = 0  # its place in the file
    row: int = 0  # its place under `insert`

    @property
    def label(self) -> Message:
        if self.kind == "bundle":
            return msg('bundle "{name}"', name=self.layer.name)
        name = value_at(self.value, "id") if truthy(value_at(self.value, "id")) else value_at(self.value, "name")
        if not truthy(name):
            return msg("an inserted row") if self.kind == "row" else msg("an entry without an id")
        if self.kind == "row":
            return msg('the inserted row "{name}"', name=as_text(name))
        return msg('the entry for "{name}"', name=as_text(name))


@frozen(eq=False)
class Pieces:
    """A profile's pieces, and its readable `layers`, whose other patches are the stock profile."""

    layers: tuple[Layer, ...]
    all: tuple[Piece, ...]
    fixed: tuple[Piece, ...] = ()  # those that are never left out, and so are not among `all`

    def layers_with(self, chosen: Collection[Piece]) -> list[Layer]:
        """Return the stock profile with these pieces. Each patch still knows its file and line."""
        chosen = (*chosen, *self.fixed)
        optional = {piece.layer for piece in self.all if piece.kind == "bundle"}
        wanted = {piece.layer for piece in chosen}
        return [
            _reduced(layer, {(piece.entry, piece.row) for piece in chosen if piece.layer is layer})
            if layer.is_users
            else layer
            for layer in self.layers
            if layer not in optional or layer in wanted
        ]

    def at(self, places: Iterable[Location | None]) -> set[Piece]:
        """Return the pieces that these lines belong to."""
        bundles = [piece for piece in self.all if piece.kind == "bundle"]
        patches = [piece for piece in self.all if piece.kind != "bundle"]
        found: set[Piece] = set()
        for place in filter(None, places):
            found.update(p for p in bundles if p.layer.name == place.layer or p.location[1:] == place[1:])
            above = [p for p in patches if p.location.file == place.file and _line(p) <= (place.line or 0)]
            # In flow style, several pieces share a line.
            found.update(piece for piece in above if _line(piece) == _line(above[-1]))
        return found


def _line(piece: Piece) -> int:
    return piece.location.line or 0


def split(stack: Stack) -> Pieces:
    layers = tuple(
        layer for layer in stack.layers if layer.status == "loaded" or (layer.is_users and layer.status == "broken")
    )
    stock = _stock_bundles(stack, [layer.name for layer in layers if layer.is_shipped])
    pieces: list[Piece] = []
    for layer in layers:
        if layer.bundle and layer.name not in stock:
            pieces.append(Piece("bundle", layer, layer.bundle.listed_at._replace(layer=layer.name)))
        elif layer.is_users:
            pieces += _patch_pieces(layer)
    return Pieces(layers, tuple(pieces))


def _stock_bundles(stack: Stack, shipped: Sequence[str]) -> Sequence[str]:
    """A shipped bundle that was added to a shipped list can break it as any other can."""
    candidates = [stack.runtime.stock_bundles(stack.profile.name), *stack.runtime.behaviour.templates.values()]
    return next((names for names in candidates if names and set(names) <= set(shipped)), shipped)


def _patch_pieces(layer: Layer) -> Iterator[Piece]:
    for source in layer.sources:
        document, place = source.document, Location(layer.name, source.file)
        for entry, patch in enumerate(document.value):
            rows = patch.get("insert")
            if isinstance(rows, list) and rows:
                for number, row in enumerate(rows):
                    yield Piece("row", layer, place.at(document.line_of(entry, "insert", number)), row, entry, number)
            else:
                yield Piece("entry", layer, place.at(document.line_of(entry)), patch, entry)


def _reduced(layer: Layer, chosen: set[tuple[int, int]]) -> Layer:
    [source] = layer.sources  # only a bundle has several
    document = source.document
    patches: list[Value] = []
    lines = {**document.lines, id(patches): {}}
    for entry, patch in enumerate(document.value):
        numbers = sorted(row for holder, row in chosen if holder == entry)
        if not numbers:
            continue
        if isinstance(rows := patch.get("insert"), list) and len(numbers) < len(rows):
            original, patch = patch, {**patch, "insert": [rows[number] for number in numbers]}
            lines[id(patch)] = document.lines.get(id(original), {})
            lines[id(patch["insert"])] = {n: document.line_of(entry, "insert", old) for n, old in enumerate(numbers)}
        lines[id(patches)][len(patches)] = document.line_of(entry)
        patches.append(patch)
    kept = Source(source.file, Document(patches, lines, document.text, document.aliased))
    return replace(layer, status="loaded", sources=(kept,), problems=())

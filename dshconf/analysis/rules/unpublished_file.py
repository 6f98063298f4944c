"""With `--with-bundle`: the bundle needs a file that its `files` list leaves out of the published package.

Bad (sdk --with-bundle draft):
```json draft/package.json
{"name": "draft", "version": "1.0.0", "files": ["lib"], "dsh": {"bundle": {"patch": "patch.yml"}}}
```
```yaml draft/patch.yml
[]
```

Good:
```json draft/package.json
{"name": "draft", "version": "1.0.0", "files": ["lib", "*.yml"], "dsh": {"bundle": {"patch": "patch.yml"}}}
```
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from dshconf.analysis.checking.subject import Subject
from dshconf.findings import Finding, Location, listing
from dshconf.syntax.values import Value, as_text


def check(subject: Subject) -> Iterator[Finding]:
    texts = subject.stack.texts
    for layer in subject.drafts:
        if not (layer.bundle and layer.bundle.found):
            continue
        folder = Path(layer.bundle.found.directory)
        manifest = texts.optional_manifest(folder / "package.json")
        if not isinstance(patterns := manifest.get("files"), list):
            continue
        # Whatever was read from the folder is needed: its patches, its entry files and what they import.
        needed = [Path(file).relative_to(folder) for file in texts.seen if Path(file).is_relative_to(folder)]
        always = ["package.json", as_text(manifest.get("main"))]  # npm packs these in any case
        left = [
            file.as_posix()
            for file in needed
            if "node_modules" not in file.parts and not _is_packed(file, [*patterns, *always])
        ]
        if left:
            place = Location(
                layer.name, str(folder / "package.json"), texts.json_line(folder / "package.json", "files")
            )
            message = f'"files" leaves {listing(left)} out of the published package "{layer.name}"'
            yield Finding("unpublished-file", "warning", message, 'add it to "files"', place)


def _is_packed(file: Path, patterns: list[Value]) -> bool:
    names = [path.as_posix() for path in (file, *file.parents)]
    globs = (as_text(pattern).removeprefix("./").strip("/") for pattern in patterns)
    return any(fnmatchcase(name, glob.replace("**/", "*")) for glob in globs for name in names)

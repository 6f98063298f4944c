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
from pathlib import Path, PurePosixPath

from dshconf.check.context import CheckContext
from dshconf.check.npm_files import is_packed
from dshconf.check.rule import CheckRule, Section
from dshconf.findings import Finding, listing
from dshconf.installation.runtime.web_page import exported_file
from dshconf.syntax.values import as_text, leaves


def check(context: CheckContext) -> Iterator[Finding]:
    texts = context.stack.texts
    for layer in context.unpublished:
        if not (layer.bundle and layer.bundle.found):
            continue
        folder = Path(layer.bundle.found.directory)
        manifest = texts.optional_manifest(folder / "package.json")
        if not isinstance(patterns := manifest.get("files"), list):
            continue
        # Whatever was read from the folder is needed: its patches, its entry files and what they import.
        needed = [
            PurePosixPath(*file.relative_to(folder).parts)
            for file in map(Path, texts.seen)
            if file.is_relative_to(folder)
        ]
        served = (exported_file(manifest, subpath) for subpath in ("./client", "./typert"))  # dsh reads these itself
        needed += [PurePosixPath(name) for name in served if isinstance(name, str)]
        entries = leaves(["package.json", *map(manifest.get, ("main", "browser", "bin"))])
        always = {PurePosixPath(name) for _, name in entries if isinstance(name, str)}  # npm packs these in any case
        globs = [as_text(pattern) for pattern in patterns]
        left = [
            file.as_posix()
            for file in dict.fromkeys(needed)
            if "node_modules" not in file.parts and file not in always and is_packed(file, globs) is False
        ]
        if left:
            place = context.manifest_key(folder, "files")._replace(layer=layer.name)
            message = f'"files" leaves {listing(left)} out of the published package "{layer.name}"'
            yield Finding("unpublished-file", "warning", message, 'add it to "files"', place)


RULE = CheckRule("unpublished-file", Section.PACKAGES)

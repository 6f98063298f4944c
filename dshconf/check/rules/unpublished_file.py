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

import os
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Related
from dshconf.base.messages import listing, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.plugins.web_page import plain_export


def check(context: CheckContext) -> Iterator[Finding]:
    texts = context.stack.texts
    for layer in context.unpublished:
        if not (context.pack and layer.bundle and layer.bundle.found):
            continue
        folder = Path(layer.bundle.found.directory)
        manifest = texts.optional_manifest(folder / "package.json")
        if not isinstance(manifest.get("files"), list):
            continue
        # The bundle needs its patches, which are among the texts, and the code of its rows.
        code = context.inspection.files_loaded_in(folder, context.mount)
        served = (plain_export(manifest, subpath) for subpath in ("./client", "./typert"))  # dsh reads these itself
        needed = []
        for path in (*map(Path, texts.seen), *code, *(folder / name for name in served if isinstance(name, str))):
            file = Path(os.path.normpath(path))
            if folder in file.parents and "node_modules" not in file.relative_to(folder).parts:
                needed.append(file.relative_to(folder).as_posix())
        place = context.manifest_key(folder, "files")._replace(layer=layer.name)
        try:
            packed = context.pack(folder, needed)
        except DshconfError as error:
            cause = error.findings[0]
            message = msg('it was not judged whether "files" lists all that "{bundle}" needs', bundle=layer.name)
            related = (Related(place, cause.message), *cause.related)
            yield Finding("not-judged", "note", message, cause.hint, place, related)
            continue
        if left := listing(file for file in dict.fromkeys(needed) if file not in packed):
            message = msg('"files" leaves {files} out of the published package "{name}"', files=left, name=layer.name)
            yield Finding("unpublished-file", "warning", message, msg('add it to "files"'), place)


RULE = CheckRule("unpublished-file", Section.PACKAGES)

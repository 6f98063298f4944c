"""With `--with-bundle`: the bundle needs a file that its `files` list or an ignore file keeps from being published.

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

import contextlib
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dshconf.base.errors import DshconfError
from dshconf.base.findings import Finding, Related
from dshconf.base.messages import listing, msg
from dshconf.check.check_rule import CheckRule, Section
from dshconf.check.context import CheckContext
from dshconf.home.drafts import IGNORE_FILES
from dshconf.plugins.web_page import plain_export


def check(context: CheckContext) -> Iterator[Finding]:
    texts = context.stack.texts
    for layer in context.unpublished:
        if not (context.pack and layer.bundle and layer.bundle.found):
            continue
        folder = Path(layer.bundle.found.directory)
        manifest = texts.optional_manifest(folder / "package.json")
        # The bundle needs its patches, which are among the texts, and the code of its rows.
        code = context.inspection.files_loaded_in(folder, context.mount)
        served = (plain_export(manifest, subpath) for subpath in ("./client", "./typert"))  # dsh reads these itself
        needed = []
        for path in (*map(Path, texts.seen), *code, *(folder / name for name in served if isinstance(name, str))):
            file = Path(os.path.normpath(path))
            if folder in file.parents and "node_modules" not in file.relative_to(folder).parts:
                needed.append(file.relative_to(folder).as_posix())
        has_list = isinstance(manifest.get("files"), list)
        if not (has_list or any(_may_be_ignored(folder, file) for file in needed)):
            continue
        place = context.manifest_key(folder, "files")._replace(layer=layer.name)
        try:
            packed = context.pack(folder, needed)
        except DshconfError as error:
            cause = error.findings[0]
            message = msg('it was not judged whether "files" lists all that "{bundle}" needs', bundle=layer.name)
            if not has_list:
                message = msg('it was not judged whether "{bundle}" publishes all that it needs', bundle=layer.name)
            related = (Related(place, cause.message), *cause.related)
            yield Finding("not-judged", "note", message, cause.hint, place, related)
            continue
        if left := listing(file for file in dict.fromkeys(needed) if file not in packed):
            message = msg('"files" leaves {files} out of the published package "{name}"', files=left, name=layer.name)
            hint = msg('add it to "files"')
            if not has_list:
                message = msg(
                    '.npmignore or .gitignore leaves {files} out of the published package "{name}"',
                    files=left,
                    name=layer.name,
                )
                hint = msg('list all that it publishes under "files"')
            yield Finding("unpublished-file", "warning", message, hint, place)


def _may_be_ignored(folder: Path, file: str) -> bool:
    """Whether pnpm needs asking: a line of an ignore file ends in what fits a part of the path, or is intricate."""
    parts = file.lower().split("/")
    for ignore_file in (folder / above / name for above in Path(file).parents for name in IGNORE_FILES):
        with contextlib.suppress(OSError):
            for line in ignore_file.read_text(encoding="utf-8-sig", errors="replace").lower().splitlines():
                if not line.strip() or line.startswith(("#", "!")):
                    continue
                last = line.strip().rstrip("/*").rpartition("/")[2]
                if re.search(r"[{(\\]", line) or fnmatch.filter(parts, f"{last.replace('[^', '[!')}*"):
                    return True
    return False


RULE = CheckRule("unpublished-file", Section.PACKAGES)

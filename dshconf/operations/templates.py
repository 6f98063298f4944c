"""One of dshconf's templates as a profile, without installing it in any dsh home."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

from dshconf.editing.profiles.templates import Template, check_template, create_folder, fill_template, find_template
from dshconf.fs.scratch import private_dir
from dshconf.home.stack import Selection
from dshconf.operations.session import Session
from dshconf.runtime.installation import Runtime


def select_template(session: Session, name: str) -> Selection:
    """Unpack a template in dshconf's state folder, and select it there."""
    template = find_template(name)
    selection = session.selection(template.name)
    check_template(template, selection.runtime)
    return replace(selection, home=_template_home(template, selection.runtime))


def _template_home(template: Template, runtime: Runtime) -> Path:
    """A home of ours that holds only the template. Its name follows the content, so an upgrade gets a new one."""
    digest = hashlib.sha256(f"{template.name} {runtime.version}".encode())
    for folder in (template.folder, *(bundle.folder for bundle in template.own_bundles)):
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest.update(file.name.encode() + file.read_bytes())
    home = private_dir(runtime.machine, "templates") / digest.hexdigest()[:16]
    if not home.is_dir():
        create_folder(
            home, lambda new: fill_template(template, template.name, runtime, new / "profiles" / template.name)
        )
    return home

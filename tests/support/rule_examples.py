"""The bad and the good example in the docstring of each rule of `check`, as files in a home."""

import os
import re
import shutil

from altered import coming
from browser_plugins import with_browser
from folders import use_folder, with_pnpm
from runtimes import wheel

from dshconf.check.read_rule_docs import FENCE, rule_docs

DOCS = rule_docs()


def write_example(box, profile, text):
    for language, name, remark, content in FENCE.findall(text):
        if language == "sh" and not name:
            box.dshconf(*(wheel("0.1.2rc1") if w == "dsh-0.1.2" else w for w in content.split()[1:]), status=0)
            continue
        path = box.root / os.path.normpath(f"home/profiles/{profile}/{name or 'cordis.patch.yml'}")
        if path.is_dir():
            shutil.rmtree(path)
        if remark == "removed":
            shutil.rmtree(path.parent)
        else:
            box.write(path, content.replace("⇥", "\t").encode(remark or "utf-8")).chmod(0o600)


def boots(rule):
    return re.search(r"\nBad \(.*--live", DOCS[rule])


def write_bad_example(box, rule):
    """Return the profile, the options of `check`, and the text of the good example."""
    found = re.fullmatch(r"(?s).*?\nBad(?: \((.*?)\))?:\n(.*)\nGood:\n(.*)", DOCS[rule])
    arguments, _, version = (found[1] or "sdk").partition(", dsh ")
    profile, *options = arguments.split()
    if version == "0.3.0":
        use_folder(box, coming())
    elif version:
        box.use(f"{version}rc1")
    if rule == "failed-in-page":
        with_browser(box)
    if "--with-bundle" in options:
        with_pnpm(box)
    options = [box.home / "profiles" / profile / word if word == "draft" else word for word in options]

    write_example(box, profile, found[2])
    return profile, options, found[3]

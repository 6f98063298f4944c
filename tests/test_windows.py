"""What Windows needs, as far as any system can show it: its paths, its file URLs, and life without symbolic links."""

import json
import ntpath
import os
import posixpath

import pytest
from editing_rig import selection
from folders import node_folder

from dshconf.composition.patches import anchor_names, file_url, url_path
from dshconf.editing.profiles.templates import fill_template, find_template
from dshconf.editing.store.folders import is_link
from dshconf.installation.machine import Machine
from dshconf.running.homes.mirror import mirror
from dshconf.running.homes.shadow import shadow_home

NAMES = ["a.js", "我的 文档/a b.js", "50%/#1?.js", "~[x]^{y}|`z`.js", "it's&(a),b;c=d@e+$!.js", "%41.js"]
PATHS = [
    *((posixpath, f"/home/{name}") for name in [*NAMES, "back\\slash", "tab\tline\n"]),
    *((ntpath, ntpath.normpath(f"{top}/{name}")) for top in ("C:/Users", "//server/share") for name in NAMES),
]


def test_file_urls_are_nodes_and_lead_back(box):
    script = """
        const cases = JSON.parse(require('fs').readFileSync(0, 'utf8'));
        const urls = cases.map(([windows, path]) => require('url').pathToFileURL(path, { windows }).href);
        console.log(JSON.stringify(urls));
    """
    cases = [[paths is ntpath, path] for paths, path in PATHS]
    urls = json.loads(box.run([node_folder() / "node", "-e", script], input=json.dumps(cases)).stdout)
    assert [file_url(path, paths) for paths, path in PATHS] == urls
    assert [url_path(url, paths) for url, (paths, _) in zip(urls, PATHS, strict=True)] == [path for _, path in PATHS]


@pytest.mark.parametrize(
    ("name", "anchored"),
    [
        ("./a.js", "file:///C:/me/.dsh/a.js"),
        ("../x\\a.js", "file:///C:/me/x/a.js"),
        ("D:\\x\\a.js", "file:///D:/x/a.js"),
        ("D:/x/a.js", "file:///D:/x/a.js"),
        ("/x/a.js", "file:///C:/x/a.js"),
        ("\\\\server\\share\\a.js", "file://server/share/a.js"),
        (".\\a.js", ".\\a.js"),
        ("@scope/package", "@scope/package"),
    ],
)
def test_local_names_are_anchored_at_the_patch_file(name, anchored):
    patches = [{"insert": [{"name": name}]}]
    anchor_names(patches, "C:\\me\\.dsh\\cordis.patch.yml", absolute=True, paths=ntpath)
    assert patches == [{"insert": [{"name": anchored}]}]


def refuse_links(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)
    monkeypatch.setattr(os, "link", refuse)


@pytest.mark.skipif(os.name == "nt", reason="junctions would stand in")
class TestWithoutLinks:
    def test_a_profile_is_mirrored_by_copying_and_a_circle_ends(self, box, monkeypatch):
        package = box.write("p/node_modules/.pnpm/kit@1/kit/index.js", "kit").parent
        (box.root / "p/node_modules/kit").symlink_to(package)
        (package / "up").symlink_to(box.root / "p")
        refuse_links(monkeypatch)
        told = []
        mirror(box.root / "p", box.root / "copy", told.append)
        assert told and all("links to a folder that holds it" in notice.message for notice in told)
        assert (box.root / "copy/node_modules/kit/index.js").read_text() == "kit"
        assert not any(map(is_link, (box.root / "copy").rglob("*")))

    def test_a_recovery_sees_the_data_and_its_new_sessions_are_kept(self, box, monkeypatch):
        box.write("home/sessions/old.json", "old")
        refuse_links(monkeypatch)
        machine = Machine(box.env, box.cwd, box.root / "user", "linux")
        with shadow_home(machine, box.home, lambda _: None, lambda *_: None) as shadow:
            assert (shadow / "sessions/old.json").read_text() == "old"
            (shadow / "sessions/new.json").write_text("new")
        assert sorted(file.name for file in (box.home / "sessions").iterdir()) == ["new.json", "old.json"]

    def test_a_profile_from_a_template_works(self, box, monkeypatch):
        refuse_links(monkeypatch)
        fill_template(find_template("hardened"), "mine", selection(box).runtime, box.home / "profiles/mine")
        dump = box.dsh("--profile", "mine", "--dump-config")
        assert (dump.returncode, dump.stderr) == (0, "") and "hardened" in dump.stdout

"""No write opens a secret to more people, takes it into another layer unasked, or leaves root's files behind."""

import json
import os
import stat
import struct
import sys

import pytest
from editing_rig import demo, dumped
from systems import needs_links, needs_modes

pytestmark = needs_modes
KEY = "sk-" + "ab12" * 8
WITH_KEY = f"- id: plain\n  config: {{apiKey: {KEY}, size: 1}}\n"
WEB = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]
USER = 54321


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def written(box, name, text, bits):
    file = box.write(name, text)
    file.chmod(bits)
    return file


def open_to_all(box):
    return [file for file, data in box.files().items() if KEY.encode() in data and mode(file) & 0o044]


@pytest.mark.parametrize("layer", ["home", "file"])
def test_an_edit_takes_a_secret_into_another_layer_only_by_force(box, layer):
    demo(box, WITH_KEY).chmod(0o600)
    file = written(box, "home/cordis.patch.yml" if layer == "home" else "cwd/shared.yml", "[]\n", 0o664)
    words = ("set", "p", "plain", "config.size", "2", "--layer", "home" if layer == "home" else file)
    said = box.dshconf(*words, status=2).stderr
    assert "config.apiKey" in said and KEY not in said and file.read_text() == "[]\n"
    assert "mode 664 becomes 600" in box.dshconf(*words, "--force", status=0).stdout
    assert KEY in file.read_text() and mode(file) == 0o600
    box.dshconf("undo", "p", status=0)
    assert (file.read_text(), mode(file)) == ("[]\n", 0o664)


def test_an_edit_that_copies_no_secret_keeps_the_mode(box):
    demo(box, WITH_KEY + "- id: notes\n  config: {folder: mine}\n").chmod(0o600)
    file = written(box, "home/cordis.patch.yml", "[]\n", 0o644)
    box.dshconf("set", "p", "notes", "config.limit", "2", "--layer", "home", status=0)
    box.dshconf("disable", "p", "plain", "--layer", "home", status=0)
    box.dshconf("set", "p", "plain", "config.apiKey", "sk-another-1234", "--layer", "home", status=0)
    assert "mine" in file.read_text() and mode(file) == 0o644


def let_one_user_read(path, attribute):
    """Do what `setfacl -m u:USER:r` does to a private file, and return the list as the system stores it."""
    owner, user, group, mask, others, nobody = 0x01, 0x02, 0x04, 0x10, 0x20, 0xFFFFFFFF
    entries = [(owner, 6, nobody), (user, 4, USER), (group, 0, nobody), (mask, 4, nobody), (others, 0, nobody)]
    try:
        os.setxattr(path, attribute, struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries))
    except (AttributeError, OSError):
        pytest.skip("this system or file system has no POSIX access control lists")
    return os.getxattr(path, attribute)


def test_an_edit_and_its_undo_keep_the_access_control_list(box):
    file = demo(box, WITH_KEY)
    access = let_one_user_read(file, "system.posix_acl_access")
    assert mode(file) == 0o640  # without the list, this would let the whole group read
    for words in (("disable", "p", "plain"), ("undo", "p")):
        box.dshconf(*words, status=0)
        assert os.getxattr(file, "system.posix_acl_access") == access


def test_an_edit_is_refused_if_the_access_control_list_cannot_be_kept(box):
    file = demo(box, WITH_KEY)
    access = let_one_user_read(file, "system.posix_acl_access")
    ignores_lists = "import os; os.setxattr = lambda *_: None; from dshconf.cli.main import main; main()"
    result = box.run([sys.executable, "-c", ignores_lists, "disable", "p", "plain"])
    assert result.returncode == 2 and "access control list" in result.stderr
    assert (file.read_text(), os.getxattr(file, "system.posix_acl_access")) == (WITH_KEY, access)
    assert not list(file.parent.glob(".dshconf-*"))


def test_an_edited_file_does_not_gain_the_readers_of_its_folder(box):
    file = demo(box, WITH_KEY)
    file.chmod(0o640)
    let_one_user_read(file.parent, "system.posix_acl_default")
    box.dshconf("disable", "p", "plain", status=0)
    assert "system.posix_acl_access" not in os.listxattr(file) and mode(file) == 0o640


def test_undo_keeps_a_mode_that_was_narrowed_by_hand(box):
    file = demo(box, WITH_KEY)
    file.chmod(0o644)
    box.dshconf("disable", "p", "plain", status=0)
    file.chmod(0o600)
    box.dshconf("undo", "p", status=0)
    assert (file.read_text(), mode(file)) == (WITH_KEY, 0o600)


@pytest.mark.slow
def test_a_fix_restates_a_secret_in_another_layer_only_after_a_yes(box):
    box.profile("web", WEB)
    box.dshconf("set", "web", "tool-web", "config.apiKey", KEY, "--preset", "standard", "--force", status=0)
    file = written(box, "home/cordis.patch.yml", "- id: tool-web\n  disabled: true\n", 0o644)
    said = box.dshconf("check", "web", "--fix", "--unsafe-fixes", status=2).stderr
    assert "copies a secret" in said and KEY not in file.read_text()
    box.dshconf("check", "web", "--fix", "--unsafe-fixes", "--yes")
    assert KEY in file.read_text() and not open_to_all(box)


def test_preset_copy_takes_a_secret_into_another_layer_only_by_force(box):
    box.profile("web", WEB)
    server = {"serverName": "m", "transport": "stdio", "command": "cat", "env": {"API_KEY": KEY}}
    config = {"id": "mine", "plugins": [{"id": "m", "name": "@deepseek-ai/dsh-mcp-client", "config": server}]}
    row = {"id": "preset-mine", "name": "@deepseek-ai/dsh-agent-preset", "config": config}
    box.patch("web", json.dumps([{"insert": [row]}])).chmod(0o600)
    file = written(box, "home/cordis.patch.yml", "[]\n", 0o644)
    words = ("preset", "copy", "web", "mine", "other", "--layer", "home")
    assert "copies a secret" in box.dshconf(*words, status=2).stderr
    box.dshconf(*words, "--force", status=0)
    assert KEY in file.read_text() and not open_to_all(box)


@pytest.mark.sample(1)
@pytest.mark.parametrize("source", ["settings", "preset"])
def test_migrate_keeps_private_what_was_private(box, source):
    box.profile("web", WEB)
    patch = written(box, "home/profiles/web/cordis.patch.yml", "[]\n", 0o644)
    if source == "settings":
        written(box, "home/settings.yaml", f"web-search-deepseek:\n  apiKey: {KEY}\n  retired: 1\n", 0o600)
    else:
        box.write("home/.agent-presets/x/x.mjs", "export function apply() {}\n")
        box.write("home/.agent-presets/x/agent.cordis.yml", "- {id: x, name: ./x.mjs, config: {word: open sesame}}\n")
        written(box, "home/.agent-presets/x/.env", f"API_KEY={KEY}\n", 0o644).parent.chmod(0o700)
    before = box.files()
    box.dshconf("migrate", "web")
    assert mode(patch) == 0o600 and not set(open_to_all(box)) - set(before)
    if source == "preset":
        assert mode(patch.parent / "presets/x") == 0o700 and (patch.parent / "presets/x/.env").is_file()
    box.dshconf("undo", "web", status=0)
    assert box.files() == before and mode(patch) == 0o644 and not (patch.parent / "presets").exists()


@pytest.mark.slow
def test_migrate_asks_before_a_saved_key_goes_into_an_overlay(box):
    box.profile("web", WEB)
    written(box, "home/settings.yaml", f"web-search-deepseek:\n  apiKey: {KEY}\n", 0o600)
    overlay = written(box, "cwd/team.yml", "- id: web-search-deepseek\n  config: {maxUses: 3}\n", 0o644)
    said = box.dshconf("migrate", "web", "--patch", overlay, status=2).stderr
    assert "copies a secret" in said and KEY not in overlay.read_text(), said
    box.dshconf("migrate", "web", "--patch", overlay, "--yes", status=0)
    assert KEY in overlay.read_text() and mode(overlay) == 0o600


@needs_links
def test_new_copies_a_dotfile_from_a_private_folder_as_a_private_file(box):
    dotfile = written(box, "user/dotfiles/patch.yml", WITH_KEY, 0o644)
    dotfile.parent.chmod(0o700)
    demo(box).symlink_to(dotfile)
    box.dshconf("new", "copy", "--from", "p", status=0)
    assert mode(box.home / "profiles/copy/cordis.patch.yml") == 0o600
    assert dumped(box, "copy")["plain"]["config"]["apiKey"] == KEY


@pytest.mark.slow
def test_the_fix_of_open_credentials_only_changes_their_mode(box):
    text = f"version: 1\nrefs:\n  DEEPSEEK_API_KEY: {KEY}\n"
    file = written(box, "home/.credentials.yaml", text, 0o644)
    assert "--fix" in box.dshconf("check", "web", status=1).stdout
    box.dshconf("check", "web", "--fix", "--dry-run")
    assert mode(file) == 0o644
    said = box.dshconf("check", "web", "--fix", "--show-secrets").stdout
    assert "mode 644 becomes 600" in said and KEY not in said
    assert "bad-credentials-file" not in box.dshconf("check", "web").stdout
    holders = [path for path in box.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert holders == [file] and (file.read_text(), mode(file)) == (text, 0o600)
    assert not (box.home / "profiles").exists()
    box.dshconf("undo", "web", status=0)
    assert mode(file) == 0o644


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
def test_under_sudo_all_that_is_new_belongs_to_the_owner_of_the_place(box):
    box.write("home/.agent-presets/m/agent.cordis.yml", "- id: x\n  name: ./lib/x.mjs\n")
    box.write("home/.agent-presets/m/lib/x.mjs", "export function apply() {}\n")
    for path in (box.root, *box.root.rglob("*")):
        os.lchown(path, USER, USER)
    for words in (
        "migrate web",
        "bundle add web hardened",
        "disable sdk tool-web --layer home",
        "new copy --from web",
        "new safe --from hardened",
        "snapshot web -o deep/web.snapshot",
        "checkpoint web",
        "undo web",
    ):
        box.dshconf(*words.split(), status=0)
        assert not [path for path in box.root.rglob("*") if path.lstat().st_uid != USER], words

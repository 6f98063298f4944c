"""A finding names the real cause, and a step that the user can take."""

import pytest

BUNDLES = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]


@pytest.mark.parametrize("size", [3, 4096])
@pytest.mark.parametrize("file", ["profiles/web/cordis.patch.yml", "profiles/web/package.json", ".env"])
def test_a_file_of_zero_bytes_is_not_called_utf16(box, file, size):
    box.profile("web", BUNDLES)
    box.write(f"home/{file}", bytes(size))
    said = box.dshconf("check", "web").stdout
    assert "filled with zero bytes" in said and "UTF-16" not in said


@pytest.mark.parametrize("profile", ["desktop", "web"])
def test_the_plugins_of_desktop_are_installed_in_the_app(box, profile):
    box.profile(profile, [*BUNDLES, "notes"])
    said = box.dshconf("check", profile).stdout + box.dshconf("check", profile, "--format", "json").stdout
    assert ("plugin --profile" in said) is (profile == "web")
    assert ("in the desktop app" in said) is (profile == "desktop")


def test_an_isolated_boot_names_the_keys_that_a_plugin_runs_without(box):
    box.bundle("web", "notes", [{"insert": [{"id": "notes", "name": "./notes.mjs", "config": {"size": 1}}]}])
    box.write("home/profiles/web/node_modules/notes/notes.mjs", "export function apply() {}\n")
    box.profile("web", [*BUNDLES, "notes"])
    words = ("launch", "web", "--isolated", "--dry-run")
    assert "without what you set" not in box.dshconf(*words, status=0).stderr
    box.patch("web", "- {id: notes, config: {size: 1, scope: project}}")
    assert 'row "notes" runs in this boot without what you set for scope' in box.dshconf(*words, status=0).stderr

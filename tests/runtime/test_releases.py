"""A version or `latest` in place of a runtime. pip and npm are real, and their registries are on loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from unittest import mock

import pytest
from fake_releases import DSH, WheelIndex, executable
from folders import node_folder
from hypothesis import given
from hypothesis import strategies as st
from packages import Registry, library_files
from processes import linux_only, survivors
from runtimes import OLDER, wheel
from systems import command_words, needs_sh, needs_signals, needs_terminal

import dshconf
from dshconf.boot.releases.source import quote
from dshconf.runtime.releases import exact_version

OLD, NEW = "0.7.1-rc.1", "0.7.2-alpha.3"
NOWHERE = "http://127.0.0.1:9/"


@pytest.fixture
def index(box):
    """pip has two releases, and there is no npm."""
    with WheelIndex() as index:
        index.publish("0.7.1rc1", executable(OLD))
        index.publish("0.7.2a3", executable(NEW))
        (tools := box.root / "tools").mkdir()
        box.env |= {"PIP_INDEX_URL": index.url, "PIP_CONFIG_FILE": os.devnull, "PATH": str(tools)}
        box.env["XDG_CACHE_HOME"] = str(box.root / "缓存 & more")
        box.profile("p", [])
        yield index
        index.flowing.set()


@pytest.fixture
def registry(box, index):
    (box.root / "tools/node").symlink_to(node_folder() / "node")
    (box.root / "tools/npm").symlink_to(next(node_folder().parent.glob("**/node_modules/npm/bin/npm-cli.js")))
    with Registry() as registry:
        box.write("user/.npmrc", f"registry={registry.url}\npackage-lock=false\nignore-scripts=false\n")
        yield registry


def store(box):
    return Path(box.env["XDG_CACHE_HOME"], "dshconf/runtimes")


def stored_files(box):
    return [path for path in store(box).rglob("*") if path.is_file() and path.parent.name != ".locks"]


def runtime_of(box, name, **options):
    return box.json("layers", "p", "--runtime", name, **options)["runtime"]


def refused(box, name, **options):
    said = box.dshconf("layers", "p", "--runtime", name, status=2, **options).stderr
    assert not stored_files(box)
    return said


def started(box, name, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = box.command("layers", "p", "--runtime", name)
    return subprocess.Popen(command, env=box.env, cwd=box.cwd, text=True, start_new_session=True, **streams)


@pytest.mark.slow
def test_a_version_is_fetched_once_in_any_spelling_and_can_be_listed_and_removed(box, index):
    before = box.files()
    first = runtime_of(box, OLD)
    assert first["version"] == OLD and Path(first["path"]).is_relative_to(store(box))
    assert len(index.downloads) == 1 and box.files() == before
    index.requests.clear()
    assert runtime_of(box, "0.7.1rc1") == runtime_of(box, f"v{OLD}") == first
    assert box.json("layers", "p", DSHCONF_RUNTIME=OLD)["runtime"] == first
    assert not index.requests

    (listed,) = box.json("runtimes")["runtimes"]
    assert (listed["version"], listed["source"]) == (OLD, "pip")
    assert listed["bytes"] == sum(file.stat().st_size for file in stored_files(box))
    assert re.search(rf"{OLD} +pip +3 MB", box.dshconf("runtimes", status=0).stdout)
    for name in (NEW, "..", str(box.home)):
        assert OLD in box.dshconf("runtimes", "--remove", OLD, "--remove", name, status=2).stderr
    answer = box.json("runtimes", "--remove", "0.7.1rc1")
    assert (answer["runtimes"], answer["removed"], stored_files(box)) == ([], [listed], [])


@pytest.mark.slow
def test_a_column_of_plugins_can_be_a_version_that_has_to_be_fetched(box, index):
    versions = box.json("plugins", "p", "--on", NEW, "--on", "0.7.1rc1", "--on", NEW)["versions"]
    assert [column["runtime"] for column in versions] == [NEW, OLD, NEW]
    assert {file.relative_to(store(box)).parts[0] for file in stored_files(box)} == {OLD, NEW}


@pytest.mark.slow
def test_a_damaged_copy_is_fetched_again(box, index):
    file = Path(runtime_of(box, OLD)["path"])
    file.write_bytes(file.read_bytes()[:-100])
    assert runtime_of(box, OLD)["version"] == OLD and len(index.downloads) == 2
    assert box.json("runtimes", "--remove", "all")["runtimes"] == stored_files(box) == []


def test_nothing_is_fetched_for_what_is_at_hand_or_is_no_version(box, index):
    assert runtime_of(box, "0.2.1rc2")["path"] == str(box.runtime)
    box.write(f"cwd/{OLD}/package.json", {"name": DSH, "version": "0.3.0"})
    assert runtime_of(box, OLD)["version"] == "0.3.0"
    box.write("tools/latest", "some other program")
    assert "not DeepSeek Harness" in refused(box, "latest")
    assert "a whole version" in refused(box, "0.7")
    for spelling in ("0.1.5", "0.1.5-rc.1", "0.1.5rc1"):
        box.dshconf("migrate", "sdk", "--from", spelling, "--dry-run", status=0)
    words = {"COMP_WORDS": f"dshconf explain --runtime {NEW} p ", "COMP_CWORD": "5"}
    box.dshconf(process=True, _DSHCONF_COMPLETE="complete_bash", **words)
    box.dshconf("runtimes", status=0)
    assert not index.requests and not store(box).exists()


@pytest.mark.parametrize(
    "words",
    [
        ("check", "sdk", "--runtime", "latest", "--runtime=latest"),
        ("profiles", "--runtime", "a", "--runtime", "b"),
        ("bundle", "add", "sdk", "bare", "--runtime", "a", "--runtime", "b"),
        ("upgrade", "sdk", "--to", OLD, "--to", NEW),
        ("migrate", "sdk", "--from", OLD, "--from", NEW),
    ],
)
def test_a_second_runtime_is_an_error(box, index, words):
    assert "is given more than once" in box.dshconf(*words, status=2).stderr
    assert not index.requests


@pytest.mark.slow
def test_latest_takes_a_prerelease_says_so_and_is_never_the_cached_one(box, index):
    said = box.dshconf("layers", "p", "--runtime", "latest").stderr
    assert f"the latest version of dsh is {NEW}" in said and "npm: it is not on PATH" in said
    assert f"--runtime {NEW}" in said and "--runtime latest" not in said
    index.publish("0.7.10rc1", executable("0.7.10-rc.1"))
    with mock.patch.dict(os.environ, box.env, clear=True):
        profile = dshconf.load("p", runtime="latest")
    assert profile.runtime_version == "0.7.10-rc.1" and "0.7.10-rc.1" in profile.notices[0].message
    said = box.dshconf("layers", "p", "--runtime", "latest", status=2, PIP_INDEX_URL=NOWHERE).stderr
    assert "cannot be found out" in said and f"you can name 0.7.10-rc.1 or {NEW}" in said


@pytest.mark.slow
def test_an_unknown_version_and_one_that_is_only_source_list_the_near_ones(box, index):
    index.files["deepseek_harness_runtime_bin-0.7.1.tar.gz"] = b"would be built"
    assert f"a nearby version, {NEW} or {OLD}," in refused(box, "0.7.1")
    assert not index.downloads


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "reason"), [(b"other", "holds no dsh command"), (executable(OLD), f"dsh {OLD}")], ids=["none", "other"]
)
def test_a_wheel_without_that_dsh_is_not_kept(box, index, program, reason):
    index.publish("0.8.0", program)
    assert reason in refused(box, "0.8.0")


@pytest.mark.slow
def test_the_users_pip_settings_count_and_their_credentials_are_never_shown(box, index):
    index.login = "me:plntd-right"

    def configure(address):
        text = "[global]\nquiet = 2\nrequire-virtualenv = true\n"
        text += f"[install]\nuser = true\nindex-url = http://{address}/plntd-path/\n"
        return {"PIP_INDEX_URL": None, "PIP_CONFIG_FILE": str(box.write("pip.conf", text))}

    for address in (f"me:plntd-wrong@127.0.0.1:{index.port}", "me:plntd-right@127.0.0.1:9"):
        said = box.dshconf("layers", "p", "--runtime", OLD, "--show-secrets", status=2, **configure(address)).stderr
        assert "could not be fetched" in said and "127.0.0.1" in said and "plntd" not in said
    done = box.dshconf("layers", "p", "--runtime", OLD, **configure(f"me:plntd-right@127.0.0.1:{index.port}"))
    assert f"dsh {OLD} at" in done.stdout and "plntd" not in done.stdout + done.stderr
    assert not any(b"plntd" in file.read_bytes() for file in stored_files(box))


@given(
    st.text("abcXYZ019%_.~+=-", min_size=1),
    st.sampled_from(["u:{0}@h", "{0}@h", "u:a@{0}@h", "h/{0}/@scope", "h?key={0}"]),
)
def test_only_the_host_of_an_address_is_quoted(secret, form):
    assert str(quote([f"at https://{form.format(secret)} failed"])) == "at https://h failed"


@given(st.text() | st.from_regex(r"v?\d\.\d\.\d[-.]?(a|rc|beta|x|\.\./)[-.]?\d", fullmatch=True))
def test_a_version_is_a_plain_file_name_with_one_spelling(text):
    if version := exact_version(text):
        assert re.fullmatch(r"[0-9][0-9a-z.+-]*", version) and exact_version(version) == version


@pytest.mark.slow
@needs_signals
@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_fetch_leaves_no_installation_and_no_process(box, index, number):
    index.flowing.clear()
    with started(box, OLD) as run:
        assert index.stalled.wait(120)
        os.killpg(run.pid, number)
        said = run.communicate(timeout=60)[1]
    assert "Traceback" not in said and ("was stopped" in said) == (number == signal.SIGINT)
    assert run.returncode == (130 if number == signal.SIGINT else -number) and not survivors(box.root)
    assert not (store(box) / OLD).exists() and bool(stored_files(box)) == (number != signal.SIGINT)
    assert box.json("runtimes")["runtimes"] == stored_files(box) == []


@pytest.mark.slow
@needs_terminal
def test_two_runs_at_once_download_once_and_a_terminal_shows_a_bar(box, index):
    index.flowing.clear()
    ours, theirs = os.openpty()
    with started(box, OLD, stderr=theirs) as first:
        shown = b""
        while not re.search(rb"\[#+-+\] downloading dsh \S+ \d of 3 MB", shown):
            shown += os.read(ours, 4096)
            assert first.poll() is None and b"error" not in shown
        with started(box, OLD) as second:
            assert "waiting for another run" in second.stderr.readline()
            index.flowing.set()
            assert first.communicate(timeout=120)[0] == second.communicate(timeout=120)[0] != ""
    os.close(ours)
    os.close(theirs)
    assert len(index.downloads) == 1


@pytest.mark.slow
@linux_only
def test_a_full_disk_is_named_and_left_empty(box, index):
    small = ["unshare", "--map-root-user", "--mount", "/bin/sh", "-c"]
    script = 'mount -t tmpfs -o size=5m none "$XDG_CACHE_HOME" || exit 77\n'
    script += '"$@"; echo $?; find "$XDG_CACHE_HOME" -type f -size +0 ! -path "*/executables-1/*"'
    Path(box.env["XDG_CACHE_HOME"]).mkdir()
    if not shutil.which("unshare"):
        pytest.skip("there is no unshare")
    path = os.pathsep.join(str(Path(shutil.which(name)).parent) for name in ("unshare", "mount", "find"))
    done = box.run([*small, script, "sh", *box.command("layers", "p", "--runtime", OLD)], PATH=path)
    if done.returncode:
        pytest.skip("no small file system can be mounted here")
    assert done.stdout.split() == ["2"]
    assert "no space left on device" in done.stderr and "dshconf runtimes`" in done.stderr


def publish_release(registry, version, time, **fields):
    peers = {"peerDependencies": {f"{DSH}-peer": f"^{version}", "unneeded": "*"}}
    peers["peerDependenciesMeta"] = {"unneeded": {"optional": True}}
    registry.publish(library_files(f"{DSH}-peer", version), time)
    registry.publish(library_files(f"{DSH}-base", version, **peers), time)
    dependencies = {f"{DSH}-base": f"^{version}", "library": "^1.0.0"}
    files = library_files(DSH, version, dependencies=dependencies, **fields)
    registry.publish(files | {"lib/bin.js": "process.exit(1)"}, time)


def installed_versions(box, version):
    manifests = (
        json.loads(file.read_bytes()) for file in (store(box) / version / "node_modules").rglob("package.json")
    )
    return {manifest["name"].removeprefix(DSH): manifest["version"] for manifest in manifests}


@pytest.mark.slow
@needs_sh
@pytest.mark.parametrize(
    ("copied", "library"), [("2020-01-01", "1.0.0"), ("2022-01-01", "1.1.0")], ids=["dated", "mirror"]
)
def test_a_release_from_npm_has_the_packages_of_its_time_and_runs_no_script(box, registry, copied, library):
    marker = box.root / "ran"
    script = f"node -e \"require('fs').writeFileSync('{marker}', '')\""
    box.env["npm_config_script_shell"] = "/bin/sh"
    registry.publish(library_files("library", "1.0.0"), f"{copied}T00:00:00.000Z")
    publish_release(registry, "0.9.0-rc.1", "2020-02-01T00:00:00.000Z", scripts={"postinstall": script})
    registry.publish(library_files("library", "1.1.0"), "2021-01-01T00:00:00.000Z")
    publish_release(registry, "0.9.0-rc.2", "2021-02-01T00:00:00.000Z")
    box.write("cwd/.npmrc", f"registry={NOWHERE}\n")
    assert runtime_of(box, "0.9.0rc1")["version"] == "0.9.0-rc.1"
    own = dict.fromkeys(("", "-base", "-peer"), "0.9.0-rc.1")
    assert installed_versions(box, "0.9.0-rc.1") == own | {"library": library}
    assert not marker.exists() and not (box.root / "user/.npm").exists()
    assert box.json("runtimes")["runtimes"][0]["source"] == "npm"


@pytest.mark.slow
@needs_sh
def test_latest_may_be_on_npm_alone_and_the_users_limit_of_age_holds(box, registry):
    registry.publish(library_files("library", "1.0.0"))
    publish_release(registry, "0.9.0-rc.2", "2021-02-01T00:00:00.000Z")
    said = refused(box, "latest", npm_config_before="2021-01-01")
    assert "the latest version of dsh is 0.9.0-rc.2" in said and "npm: " in said and "newer one" not in said


def test_a_suggested_dsh_command_starts_the_fetched_version(box, index):
    (folder := store(box) / "0.1.5-rc.1/deepseek_harness_runtime/runtime").mkdir(parents=True)
    try:
        os.link(wheel(OLDER[0]), program := folder / wheel(OLDER[0]).name)
    except OSError:
        shutil.copy(wheel(OLDER[0]), program)
    said = box.dshconf("new", "mine", "--from", "sdk-minimal", "--runtime", "0.1.5rc1", status=0).stdout
    words = command_words(said.partition("start it")[2].strip().removeprefix("& "))
    assert words == [str(program), "--profile", "mine"]
    answer = box.json("upgrade", "mine", "--runtime", "0.1.5rc1", "--to", "0.2.1rc2")
    assert "0.1.5-rc.1" in json.dumps(answer) and "0.2.1-rc.2" in json.dumps(answer) and not index.requests

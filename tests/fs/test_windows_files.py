"""What only Windows has: its access control lists, and its time of change."""

import os
import sys
import time

from editing_rig import demo
from systems import only_windows

from dshconf.fs.stamps import stamp

pytestmark = only_windows
OWNER_AND_SYSTEM = "D:P(A;;FA;;;{user})(A;;FA;;;SY)"


def make_private(file):
    import ctypes

    security, descriptor, text = ctypes.WinDLL("advapi32"), ctypes.create_string_buffer(1024), ctypes.c_wchar_p()
    assert security.GetFileSecurityW(str(file), 1, descriptor, 1024, ctypes.byref(ctypes.c_uint32()))  # its owner
    assert security.ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor, 1, 1, ctypes.byref(text), None)
    wanted, made = OWNER_AND_SYSTEM.format(user=text.value.removeprefix("O:")), ctypes.c_void_p()
    assert security.ConvertStringSecurityDescriptorToSecurityDescriptorW(wanted, 1, ctypes.byref(made), None)
    assert security.SetFileSecurityW(str(file), 4, made)


def test_an_edit_and_its_undo_keep_the_access_control_list_or_are_refused(box):
    from dshconf.fs.windows import read_access_list

    file = demo(box, b"[]\n")
    usual = read_access_list(file)
    make_private(file)
    private = read_access_list(file)
    assert private != usual
    for words in (("disable", "p", "plain"), ("undo", "p")):
        box.dshconf(*words, status=0)
        assert read_access_list(file) == private

    script = "from dshconf.fs import windows; windows.give_access_list = lambda *_: None"
    script += "; from dshconf.cli.main import main; main()"
    result = box.run([sys.executable, "-c", script, "disable", "p", "plain"])
    assert result.returncode == 2 and "access control list" in result.stderr
    assert file.read_bytes() == b"[]\n" and not list(file.parent.glob(".dshconf-*"))


def test_a_plugin_that_is_overwritten_with_the_same_size_and_time_is_read_again(box):
    def overwrite(text):
        with plugin.open("r+b") as stream:
            stream.write(text)
        os.utime(plugin, (499162500, 499162500))  # npm's
        time.sleep(2.1)  # a file that has just changed is never trusted to the cache
        assert stamp(str(plugin))

    plugin = box.write("home/profiles/sdk-minimal/own.mjs", "")
    box.patch("sdk-minimal", [{"insert": [{"id": "own", "name": "./own.mjs"}]}])
    overwrite(b"export function apply() {}")
    box.dshconf("check", "sdk-minimal", status=0)
    overwrite(b"export function apply() {(")
    assert "own.mjs" in box.dshconf("check", "sdk-minimal", status=1).stdout

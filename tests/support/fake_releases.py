"""Tiny stand-ins for releases of dsh, and a package index for pip on loopback."""

import base64
import io
import json
import struct
import threading
import zipfile

from loopback import LoopbackServer, QuietHandler

PROJECT = "deepseek-harness-runtime-bin"
DSH = "@deepseek-ai/dsh"


def executable(version):
    """A file that is laid out as dsh's executable is. It holds only a manifest, and exits at once."""

    def record(name, data):
        return struct.pack("<Q", len(name)) + name + struct.pack("<Q", len(data)) + data

    package = json.dumps({"name": DSH, "version": version}).encode()
    manifest = json.dumps({"offsets": {f"/node/node_modules/{DSH}/package.json": [0, len(package)]}}).encode()
    start = b"#!/bin/sh\nexit 1\n".ljust(3 << 20)
    return start + record(b"__pkg_archive__", package) + record(b"__pkg_manifest__", manifest)


def wheel_bytes(spelling, program):
    information = f"{PROJECT.replace('-', '_')}-{spelling}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {PROJECT}\nVersion: {spelling}\nRequires-Dist: other\n"
    files = {
        "deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-any": program,
        f"{information}/METADATA": metadata,
        f"{information}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{information}/entry_points.txt": "[console_scripts]\ndsh = deepseek_harness_runtime:main\n",
        f"{information}/RECORD": "",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100755 << 16
            archive.writestr(member, content)
    return buffer.getvalue()


class WheelIndex(LoopbackServer):
    """While `flowing` is clear, a download stops half way and sets `stalled`. With a `login`, it asks for that."""

    def __init__(self):
        self.files, self.requests, self.login = {}, [], None
        self.flowing, self.stalled = threading.Event(), threading.Event()
        self.flowing.set()
        index = self

        class Handler(QuietHandler):
            def do_GET(self):
                index.requests.append(self.path)
                given = base64.b64decode(self.headers.get("authorization", "").removeprefix("Basic ")).decode()
                name = self.path.rpartition("/")[2]
                page = "".join(f'<a href="{file}">{file}</a>' for file in index.files).encode()
                body = index.files.get(name, page)
                self.send_response(200 if index.login in (None, given) else 401)
                self.send_header("content-type", "application/zip" if name else "text/html")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                try:
                    self.wfile.write(body[: len(body) // 2])
                    if name and not index.flowing.is_set():
                        index.stalled.set()
                        index.flowing.wait(60)
                    self.wfile.write(body[len(body) // 2 :])
                except ConnectionError:
                    pass

        super().__init__(Handler, "/simple/")

    def publish(self, spelling, program):
        self.files[f"{PROJECT.replace('-', '_')}-{spelling}-py3-none-any.whl"] = wheel_bytes(spelling, program)

    @property
    def downloads(self):
        return [path for path in self.requests if not path.endswith("/")]

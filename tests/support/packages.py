"""Small packages of our own, as folders, archives and entries of a registry on loopback."""

import base64
import hashlib
import io
import json
import tarfile
from urllib.parse import unquote

from loopback import LoopbackServer, QuietHandler
from serving import tool_plugin


def bundle_files(name, version="1.0.0", tool=None, patch="", source=None, **fields):
    """The files of a bundle with one row, which registers one tool."""
    manifest = {"name": name, "version": version, "type": "module", "main": "index.js"}
    manifest["peerDependencies"] = {"@deepseek-ai/dsh-tools": "*"}
    return {
        "package.json": json.dumps(manifest | {"dsh": {"bundle": {"patch": "cordis.patch.yml"}}} | fields, indent=2),
        "cordis.patch.yml": f"- insert: [{{id: {name.rpartition('/')[2]}, name: '{name}'}}]\n{patch}",
        "index.js": source or tool_plugin(tool or name),
    }


def library_files(name, version, **fields):
    manifest = {"name": name, "version": version, "type": "module", "main": "index.js", **fields}
    return {"package.json": json.dumps(manifest), "index.js": f"export default '{version}';"}


def packed(files, *members):
    """A .tgz as `npm pack` makes it, with further members as they are given."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data := text.encode())
            archive.addfile(member, io.BytesIO(data))
        for member in members:
            archive.addfile(member)
    return buffer.getvalue()


class Registry(LoopbackServer):
    """Serves what was published to it. The last version of a name is its `latest`."""

    def __init__(self):
        pages = self._pages = {}
        asked = self.asked = []

        class Handler(QuietHandler):
            def do_GET(self):
                asked.append(unquote(self.path[1:]))
                page = pages.get(unquote(self.path[1:]))
                body = page if isinstance(page, bytes) else json.dumps(page or {"error": "not found"}).encode()
                self.send_response(200 if page else 404)
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        super().__init__(Handler, "/")

    def publish(self, files, time="2020-01-01T00:00:00.000Z"):
        manifest, data = json.loads(files["package.json"]), packed(files)
        name, version = manifest["name"], manifest["version"]
        self._pages[archive := f"{name}/-/{version}.tgz"] = data
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        page = self._pages.setdefault(name, {"name": name, "versions": {}, "time": {}})
        page["versions"][version] = manifest | {"dist": {"tarball": self.url + archive, "integrity": integrity}}
        page["time"][version], page["dist-tags"] = time, {"latest": version}

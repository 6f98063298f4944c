"""An MCP server on loopback, over streamable HTTP, with one tool named echo."""

import json

from loopback import LoopbackServer, QuietHandler


class HttpServer(LoopbackServer):
    """`methods` lists what it was asked, and `keys` holds each Authorization header."""

    def __init__(self):
        methods, keys = [], set()
        self.methods, self.keys = methods, keys

        class Handler(QuietHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                call = json.loads(self.rfile.read(int(self.headers["content-length"])))
                methods.append(call.get("method"))
                keys.add(self.headers["authorization"])
                body = json.dumps({"jsonrpc": "2.0", "id": call["id"], **_answer(call)}) if "id" in call else ""
                self.send_response(200 if body else 202)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body.encode())

            def do_GET(self):
                self.send_error(405)

        super().__init__(Handler, "/mcp")


def _answer(call):
    if call["method"] == "initialize":
        version, info = call["params"]["protocolVersion"], {"name": "remote", "version": "1"}
        return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    if call["method"] == "tools/list":
        return {"result": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}}
    if call["method"] == "tools/call":
        return {"result": {"content": []}}
    return {"error": {"code": -32601, "message": "unknown"}}

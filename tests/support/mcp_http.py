"""An MCP server on loopback, over streamable HTTP, with one tool named echo."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class HttpServer:
    """`methods` lists what it was asked, and `keys` holds each Authorization header."""

    def __init__(self):
        methods, keys = [], set()
        self.methods, self.keys = methods, keys

        class Handler(BaseHTTPRequestHandler):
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

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _answer(call):
    if call["method"] == "initialize":
        version, info = call["params"]["protocolVersion"], {"name": "remote", "version": "1"}
        return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
    if call["method"] == "tools/list":
        return {"result": {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}}
    if call["method"] == "tools/call":
        return {"result": {"content": []}}
    return {"error": {"code": -32601, "message": "unknown"}}

"""The only mock: a model endpoint on loopback, which records what dsh sends."""

import contextlib
import json
import threading

from loopback import LoopbackServer, QuietHandler


def _messages_stream(reply):
    """The protocol of 0.2.1. A reply is text, or a (tool, input) pair."""
    if isinstance(reply, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"call_{threading.get_ident()}_{id(reply)}", "name": reply[0], "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    events = {
        "message_start": {"message": {"id": "m", "role": "assistant", "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events.items())


def _chat_stream(reply):
    """The protocol of 0.1.x."""
    if isinstance(reply, str):
        delta, reason = {"content": reply}, "stop"
    else:
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"index": 0, "id": f"call_{id(reply)}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    choices = [{"delta": {"role": "assistant", **delta}}, {"delta": {}, "finish_reason": reason}]
    chunks = [json.dumps({"id": "m", "choices": [{"index": 0, **choice}]}) for choice in choices]
    return "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))


class Model(LoopbackServer):
    """Set `reply` to a function of the request to script it."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.reply = lambda request: "ok"
        model = self

        class Handler(QuietHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                model.requests.append(request)
                model.headers.append({name.lower(): value for name, value in self.headers.items()})
                stream = _messages_stream if self.path.endswith("/messages") else _chat_stream
                with contextlib.suppress(ConnectionError):  # dsh may leave before it has its session's title
                    self.send_response(200)
                    self.send_header("content-type", "text/event-stream")
                    self.end_headers()
                    self.wfile.write(stream(model.reply(request)).encode())

        super().__init__(Handler)
        self.env = {"DEEPSEEK_API_KEY": "dummy", "DEEPSEEK_BASE_URL": self.url}

    def tools(self):
        return {tool.get("function", tool)["name"] for request in self.requests for tool in request.get("tools", [])}

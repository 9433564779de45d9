"""The examples' model: the one that the environment names, or else a few rules on 127.0.0.1.

Set OPENAI_BASE_URL (or OPENAI_API_KEY) and OPENAI_MODEL to use any OpenAI-compatible server. The
rules show how a pipeline is wired, and say nothing about how a real model behaves.
"""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def model_settings(rules):
    """Return a client's `model`, `base_url` and `api_key`.

    `rules(messages, tools)` answers with text, or with a tool's name and its arguments.
    """
    base_url, api_key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
    if not (base_url or api_key):
        return {"model": "scripted-stand-in", "base_url": _serve(rules), "api_key": "none"}
    return {
        "model": os.environ.get("OPENAI_MODEL", "gpt-4o-mini"),
        "base_url": base_url or "https://api.openai.com/v1",
        "api_key": api_key or "none",
    }


def said(messages, *roles):
    return "\n".join(str(m.get("content") or "") for m in messages if m["role"] in roles)


def _serve(rules):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            tools = [tool["function"]["name"] for tool in request.get("tools") or []]
            body = json.dumps(_completion(request, rules(request["messages"], tools))).encode()
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def _completion(request, answer):
    if isinstance(answer, str):
        message, reason = {"content": answer}, "stop"
    else:
        function = {"name": answer[0], "arguments": json.dumps(answer[1])}
        call = {"id": f"call_{len(request['messages'])}", "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
    return {
        "id": "stand-in",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [choice],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }

"""An OpenAI-compatible server on loopback that answers as a script says, faults included."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A reply sent as it is: text, or anything else as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = object()


def error(status, message="Something went wrong.", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw({"error": {"message": message}}, status, headers)


def completion(*contents, finish_reason="stop", prompt_tokens=100, **message):
    choices = [
        {
            "index": i,
            "message": {"role": "assistant", "content": c, **message},
            "finish_reason": finish_reason,
        }
        for i, c in enumerate(contents)
    ]
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10 * len(choices)}
    return Raw({"object": "chat.completion", "choices": choices, "usage": usage})


def in_turn(*replies):
    """A script that gives these replies one after another, and then the last one for ever."""
    rest = iter(replies)
    return lambda body: next(rest, replies[-1])


class ScriptedServer:
    """`script(body)` returns a text (sent `n` times), a list of texts, a `Raw` reply, or `HANG`."""

    def __init__(self, script, models=("scripted",)):
        self.requests, self.headers = [], []
        self._closing = threading.Event()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                outer.headers.append(self.headers)
                self.reply(Raw({"data": [{"id": name} for name in models]}))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                outer.requests.append(body)
                outer.headers.append(self.headers)
                reply = script(body)
                if reply is HANG:
                    outer._closing.wait()
                    return
                if isinstance(reply, str):
                    reply = [reply] * body.get("n", 1)
                self.reply(completion(*reply) if isinstance(reply, list) else reply)

            def reply(self, raw):
                is_text = isinstance(raw.body, str)
                data = (raw.body if is_text else json.dumps(raw.body)).encode()
                kind = "text/html" if is_text else "application/json"
                with contextlib.suppress(ConnectionError):
                    self.send_response(raw.status)
                    for name, value in {
                        "Content-Type": kind,
                        "Content-Length": len(data),
                        **raw.headers,
                    }.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

"""A scripted HTTP server on the loopback interface."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict | None = None


def event_stream(events):
    """Server-sent events, named by their `type` where they have one."""
    lines = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    text = "".join(
        f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(lines, events, strict=True)
    )
    return Reply(text.encode(), headers={"Content-Type": "text/event-stream"})


@contextmanager
def serve(respond):
    """Yields a server with `url` and `requests`.

    `respond(request)` gives a `Reply`, or data to send as JSON.
    """

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, self.path, self.headers, body)
            server.requests.append(request)
            reply = respond(request)
            if not isinstance(reply, Reply):
                reply = Reply(
                    json.dumps(reply).encode(), headers={"Content-Type": "application/json"}
                )
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(reply.body), **(reply.headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = answer

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

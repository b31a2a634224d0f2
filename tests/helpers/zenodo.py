"""A mock of Zenodo on the loopback interface."""

import io
import tarfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockZenodoHandler(BaseHTTPRequestHandler):
    """A response is (status, headers), or a body; a body shorter than the last is truncated."""

    def do_GET(self):
        self.server.requests.append((time.monotonic(), self.headers))
        responses = self.server.responses.get(self.path)
        if not responses:
            return self.send_error(404)
        length, body = len(responses[-1]), responses.pop(0) if len(responses) > 1 else responses[0]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.supports_range
        status, headers = 206 if start else 200, {"Content-Length": length - start}
        if isinstance(body, tuple):
            (status, headers), body = body, b""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[start:])
        if len(body) < length:
            self.server.may_close.wait(60)

    def log_message(self, *_):
        pass


@contextmanager
def start_server(monkeypatch):
    """Serve each path's responses in order, and then repeat the last."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), MockZenodoHandler) as server:
        server.responses, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        server.requests, server.supports_range, server.may_close = [], True, threading.Event()
        server.may_close.set()
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.may_close.set()
            server.shutdown()


def create_archive(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1) as tar_file:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            tar_file.addfile(info, io.BytesIO(content))
    return stream.getvalue()

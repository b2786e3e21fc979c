"""Serves the page and its scenes, to this machine alone."""

import contextlib
import errno
import os
import re
import socketserver
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from sphere_normals.errors import InputError
from sphere_normals.jobs.view.scene import Scene, Subject, encode_scene
from sphere_normals.outputs.keys import STYLE_SHEET

_LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # With any port, for a tunnel's sake.
_LAST_PORT = 65535
_PAGE = Path(__file__).with_name("page")
_KINDS = {".css": "text/css", ".js": "text/javascript"}
_FILES = {f"/{path.name}": path for path in (*_PAGE.iterdir(), STYLE_SHEET) if path.suffix in _KINDS}


class _Reply(NamedTuple):
    content: bytes
    kind: str


class Viewer(socketserver.ThreadingTCPServer):
    """Listens at `url` from the start, and answers within `serve_forever()`."""

    daemon_threads = True  # Ctrl-C need not wait for a prediction.
    allow_reuse_address = os.name != "nt"  # So that a restart keeps its port. On Windows it would take another's.

    def __init__(self, subject: Subject, port: int) -> None:
        """Takes the first free port from `port` on."""
        self._subject = subject
        self._predicting = threading.Lock()
        super().__init__((_LOOPBACK, port), _Handler)

    def server_bind(self) -> None:
        first = self.server_address[1]
        for port in range(first, _LAST_PORT + 1):
            self.server_address = (_LOOPBACK, port)
            try:
                return super().server_bind()
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise InputError(f"--port {port}: {error.strerror}") from error
        raise InputError(f"--port {first}: it and all higher ports are taken")

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_address[1]}"

    def reply(self, path: str) -> _Reply | None:
        if path == "/":
            template = jinja2.Template((_PAGE / "index.html").read_text("utf-8"), autoescape=True)
            page = template.render(subject=self._subject)
            return _Reply(page.encode(errors="replace"), "text/html; charset=utf-8")
        if file := _FILES.get(path):
            return _Reply(file.read_bytes(), _KINDS[file.suffix])
        if path.startswith("/scenes/"):
            return _Reply(encode_scene(self._scene(path.removeprefix("/scenes/"))), "application/octet-stream")
        return None

    def _scene(self, typed: str) -> Scene:
        """Of the number as the user typed it. What cannot be shown gives an empty scene with the reason."""
        count = self._subject.scene_count
        if typed not in map(str, range(count)):
            return Scene(reason=f"There is no frame {typed}: they are numbered from 0 to {count - 1}.")
        try:
            with self._predicting:
                return self._subject.scene(int(typed))
        except InputError as fault:
            return Scene(reason=str(fault))


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The tab was closed or reloaded.
            super().handle()

    def do_GET(self) -> None:
        # A foreign site could point its own name at this machine, and then read the user's pictures.
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            return self.send_error(HTTPStatus.FORBIDDEN, f"Open {self.server.url}")
        if (reply := self.server.reply(self.path.partition("?")[0])) is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", reply.kind)
        self.send_header("Content-Length", str(len(reply.content)))
        self.send_header("Cache-Control", "no-store")  # The next capture will have the same addresses.
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the requests out of the terminal."""

"""Opening a page in headless Chromium, from a server on loopback."""

import os
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --no-proxy-server --enable-logging=stderr --dump-dom"
)


class Visit(NamedTuple):
    """A report's content policy turns any attempt to fetch or run something into a line in `console`."""

    document: str
    console: list[str]
    requests: list[str]


def visit(page: bytes) -> Visit:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no Chromium on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page)

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={profile}", address]
        try:
            done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
        finally:
            server.shutdown()
    return Visit(done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line], requests)

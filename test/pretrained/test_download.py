"""The first start's download, from a stand-in for the hub on this computer."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MEGABYTE, COMMIT = 2**20, "c" * 40
FILES = {"config.json": b"{}", "model.safetensors": bytes(range(256)) * (24 * MEGABYTE // 256)}
DIGESTS = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
LOCATE = "from phier.pretrained.hub import locate; print(locate('some/model', None, ['model*.safetensors'])[1])"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        name, start = self.path.rpartition("/")[2], int(self.headers.get("Range", "bytes=0-")[6:-1])
        listed = [{"type": "file", "path": one, "size": len(FILES[one]), "oid": DIGESTS[one][:40]} for one in FILES]
        described = listed if "/tree/" in self.path else {"id": "some/model", "sha": COMMIT}
        body = FILES[name][start:] if name in FILES else json.dumps(described).encode()
        self.send_response(206 if start else 200)
        for key, value in {"Content-Length": len(body), "ETag": DIGESTS.get(name), "X-Repo-Commit": COMMIT}.items():
            self.send_header(key, value)
        self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{start + len(body)}")
        self.end_headers()
        if self.command == "GET" and name == "model.safetensors":
            self.server.starts.append(start)
            self.server.send(self.wfile, body)
        elif self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        own |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        server.starts, server.start = [], lambda: subprocess.Popen([sys.executable, "-c", LOCATE], env=own, **pipes)
        yield server
        server.shutdown()


def test_a_download_that_was_killed_goes_on_and_shows_its_progress(hub, tmp_path):
    def stall(stream, body):
        stream.write(body[: 21 * MEGABYTE])
        while sum(file.stat().st_size for file in tmp_path.rglob("*.part")) < 10 * MEGABYTE and first.poll() is None:
            threading.Event().wait(0.05)
        first.kill()

    hub.send, first = stall, hub.start()
    first.communicate()
    hub.send = lambda stream, body: stream.write(body)
    folder, progress = hub.start().communicate()
    assert (hub.starts[0], len(hub.starts)) == (0, 2)
    assert hub.starts[1] >= 10 * MEGABYTE
    assert "some/model" in progress
    assert "/25.2M" in progress
    assert (tmp_path / folder.strip() / "model.safetensors").read_bytes() == FILES["model.safetensors"]


def test_weights_that_arrive_damaged_are_not_kept(hub, tmp_path):
    hub.send = lambda stream, body: stream.write(body[::-1])
    _, errors = hub.start().communicate()
    assert "model.safetensors arrived damaged" in errors
    assert "phier export" in errors
    assert [file for file in tmp_path.rglob("*") if file.stat().st_size > MEGABYTE] == []

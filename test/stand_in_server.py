"""An OpenAI-compatible server on loopback, whose replies a test chooses."""

import base64
import io
import json
import math
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
from PIL import Image


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        content = self.body["messages"][0]["content"]
        return content if isinstance(content, str) else content[1]["text"]

    @property
    def question(self):
        return self.prompt.split("\n")[-1].partition("? Answer")[0]

    @property
    def picture(self):
        url = self.body["messages"][0]["content"][0]["image_url"]["url"]
        return np.array(Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/jpeg;base64,")))))


def completion(text, *tokens):
    """Each token is a dict from spellings to chances, the chosen one first."""
    tops = [[{"token": word, "logprob": math.log(chance)} for word, chance in one.items()] for one in tokens]
    logprobs = {"content": [top[0] | {"top_logprobs": top} for top in tops]} if tokens else None
    return json.dumps({"choices": [{"message": {"content": text}, "logprobs": logprobs}]}).encode()


def believing(holds):
    """A model that does not contradict itself. `holds` is a bool, or gives one for a request."""

    def answer(request):
        denied = any(word in request.question for word in (' not "', "false that", "missing from"))
        return "Yes." if (holds(request) if callable(holds) else holds) != denied else "No."

    return answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            request := Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        )
        reply = self.server.answer(request)
        status, headers, reply = reply if isinstance(reply, tuple) else (200, {}, reply)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json", "retry-after-ms": "1"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            reply = completion(reply) if isinstance(reply, str) else reply
            for part in [reply] if isinstance(reply, bytes) else reply:
                self.wfile.write(part)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """`answer` gives for a request: a text, a body, the pieces of one, or a status with headers and one of those."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.url = answer, [], f"http://127.0.0.1:{self.server_port}/v1"
        self.released = threading.Event()  # for which a slow reply waits
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

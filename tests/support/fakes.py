"""Loopback servers for what real ones will not do on demand: fail, stall, or download slowly."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TRICKY = "$5 and $HOME/$USER, 2*3*4, a -> b :smile: :red[x] <b>b</b> ![i](/leak.png) www.example.com"
SCRIPTS = {
    "plain": (["Hello", " there"], "stop"),
    "long": (["One", " two"], "length"),
    "tricky": ([TRICKY], "stop"),
    "separators": (["a\u2028b\x85c \x1b[2J"], "stop"),
    "thinker": (["<thi", "nk>Hmm.</think>", "\n\nFour."], "stop"),
    "ponderer": (["<think>It may be five"], "length"),
    "uncounted": (["Hi"], "stop"),
    "cut": (["Half an ans"], None),
    "endless": (["more "] * 6000, "length"),
}


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, content, kind="application/json", **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)


class Endpoint(Quiet):
    """Speaks OpenAI's protocol under /v1, and the same behind a key under /locked/v1.

    Each of `server.faults` spoils one request: an HTTP status, "silent", or a script of its own.
    `server.speak`, if set, makes answers from the model's name and the last message.
    """

    KEY = "sk-test-0123456789abcdef"

    def do_GET(self):
        if self.path.startswith("/site"):
            self.reply(200, b"<html></html>", "text/html")
        elif self.path == "/version" and self.server.vllm:
            self.reply(200, {"version": self.server.vllm})
        elif "/models" not in self.path:
            self.reply(404, {"detail": "Not Found"})
        elif self.admitted():
            owner = "vllm" if self.server.vllm else "test"
            self.reply(
                200, {"data": [{"id": name, "owned_by": owner} for name in [*SCRIPTS, "broken", "busy", "silent"]]}
            )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(body)
        if not self.admitted():
            return
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            self.reply(fault, {"error": {"message": "Not now"}}, **self.server.fault_headers)
        elif body["model"] == "silent" or fault == "silent":
            time.sleep(0.5)
        elif fault:
            self.stream(*fault)
        elif self.server.speak and (said := self.server.speak(body["model"], body["messages"][-1]["content"])):
            self.say(said, body.get("max_tokens"))
        elif body["model"] in SCRIPTS:
            self.stream(*SCRIPTS[body["model"]], counted=body["model"] != "uncounted")
        else:
            message = f"It went wrong for {self.headers['Authorization']}"
            self.reply(429 if body["model"] == "busy" else 500, {"error": {"message": message}})

    def say(self, said, limit):
        """A text, whose words count as tokens, or an HTTP status with its body."""
        if isinstance(said, tuple):
            self.reply(*said)
        elif limit > self.server.most_tokens:
            self.reply(400, {"error": {"message": f"max_tokens is too large: {limit}.", "param": "max_tokens"}})
        else:
            words = said.split(" ")
            self.stream([" ".join(words[:limit])], "length" if len(words) > limit else "stop")

    def admitted(self):
        if self.path.startswith("/locked") and self.headers["Authorization"] != f"Bearer {self.KEY}":
            self.reply(401, {"error": {"message": f"Wrong key: {self.headers['Authorization']}"}})
            return False
        return True

    def stream(self, pieces, reason, counted=True):
        self.reply(200, b": comment\n\n", "text/event-stream")
        try:
            for piece in pieces:
                self.event({"choices": [{"delta": {"content": piece}}]})
                time.sleep(0.02)
        except OSError:
            self.server.hung_up.set()
            return
        if reason:
            self.event({"choices": [{"delta": {}, "finish_reason": reason}]})
            if counted:
                self.event({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": len(pieces)}})
            self.wfile.write(b"data: [DONE]\n\n")

    def event(self, content):
        self.wfile.write(f"data: {json.dumps(content, ensure_ascii=False)}\r\n\r\n".encode())


class Hub(Quiet):
    """Serves `server.folder` as the model test/tiny, and holds its weights half way until `server.go` is set."""

    COMMIT = "c" * 40

    def do_GET(self):
        files = {path.name: path.read_bytes() for path in self.server.folder.iterdir()}
        path = self.path.partition("?")[0]
        name = path.rpartition("/")[2]
        if "/test/tiny" not in path:
            self.reply(404, {"error": "Repository not found"}, X_Error_Code="RepoNotFound")
        elif "/tree/" in path:
            self.reply(200, [{"type": "file", "path": n, "size": len(c), "oid": self.tag(c)} for n, c in files.items()])
        elif path.startswith("/api/"):
            self.reply(200, {"id": "test/tiny", "sha": self.COMMIT, "siblings": [{"rfilename": n} for n in files]})
        else:
            content = files[name]
            self.reply(200, b"", Content_Length=len(content), ETag=self.tag(content), X_Repo_Commit=self.COMMIT)
            if self.command == "GET":
                self.wfile.write(content[: len(content) // 2])
                if name.endswith(".safetensors"):
                    self.server.go.wait(120)
                with suppress(OSError):
                    self.wfile.write(content[len(content) // 2 :])

    do_HEAD = do_GET

    @staticmethod
    def tag(content):
        return hashlib.sha1(content).hexdigest()


@contextmanager
def serving(handler, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(
            {"vllm": None, "speak": None, "most_tokens": 100_000} | attributes,
            faults=[],
            fault_headers={},
            seen=[],
            hung_up=threading.Event(),
            go=threading.Event(),
        )
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.go.set()
            server.shutdown()

"""The real server and command line, in a directory of their own. `TACITA` names the binary."""

import contextlib
import http.client
import http.server
import json
import os
import signal
import subprocess
import threading

import pytest
import tacita

BINARY = os.environ.get("TACITA", "tacita")

# A shell starts a job in the background with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Service:
    def __init__(self, home, stack):
        self.home, self.stack, self.caches = home, stack, 0
        self.key = home / "key"
        self.public_key = tacita.keygen(self.key)

    def run(self, *words, items=()):
        text = "".join(f"{item}\n" for item in items).encode()
        done = subprocess.run(
            [BINARY, "set", *words, "--json"], cwd=self.home, input=text, capture_output=True, check=False
        )
        return json.loads(done.stdout)

    def query(self, set, server, items, *flags):
        words = ["--public-key", "key.pub", "--set", set, "--server", server, "--cache", self.fresh_cache()]
        return self.run("query", *words, "--literal", *flags, "-", items=items)

    def serve(self, *flags):
        words = [BINARY, "set", "serve", "--key", "key", "--state", "state", "--listen", "0", *flags]
        server = self.stack.enter_context(subprocess.Popen(words, cwd=self.home, stderr=subprocess.PIPE))
        self.stack.callback(server.kill)
        address = server.stderr.readline().decode().split()[-1]
        return f"http://{address}"

    def client(self, set, server, kind=tacita.SetClient, **more):
        return kind(self.public_key, set, server, cache=self.fresh_cache(), **more)

    def fresh_cache(self):
        self.caches += 1
        return self.home / f"cache-{self.caches}"

    def proxy(self, target, change):
        """`change` takes a POST's path and the reply to it, and returns the reply to send."""

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self, body=None):
                with contextlib.closing(http.client.HTTPConnection(target.removeprefix("http://"))) as far:
                    far.request(self.command, self.path, body)
                    response = far.getresponse()
                    reply = response.read()
                reply = change(self.path, reply) if body else reply
                with contextlib.suppress(ConnectionError):
                    self.send_response(response.status)
                    self.end_headers()
                    self.wfile.write(reply)

            def do_POST(self):
                self.do_GET(self.rfile.read(int(self.headers["Content-Length"])))

        server = self.stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """It serves two sets that are just large enough for a table. Each number has its double as its label."""
    with contextlib.ExitStack() as stack:
        service = Service(tmp_path_factory.mktemp("service"), stack)
        for function in ["ovuf", "voprf"]:
            items = ((str(number), 2 * number) for number in range(3000))
            tacita.publish(service.key, service.home / function, items, function=function, label_length=128)
        service.server = service.serve("--set", "ovuf", "--set", "voprf")
        yield service


@pytest.fixture
def stalled(service):
    """A server that holds its first answer back, and the event of its having got that far."""
    reached, over = threading.Event(), threading.Event()

    def change(_, reply):
        if not reached.is_set():
            reached.set()
            over.wait()
        return reply

    yield service.proxy(service.server, change), reached
    over.set()

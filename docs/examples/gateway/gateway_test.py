"""Starts Redis, an HTTP backend and the gateway on free loopback ports, and uses and drains it."""

import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
HOST = "127.0.0.1"
PATIENCE = 30
CONNECTIONS = 48


class Backend(ThreadingHTTPServer):
    """Answers with the path and the request's id. It fails /broken, and holds /held until told."""

    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__((HOST, 0), BackendHandler)
        self.held: queue.Queue[threading.Event] = queue.Queue()

    def handle_error(self, request: object, client_address: object) -> None:
        """The gateway hangs up on a request that it has given up."""


class BackendHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Backend

    def do_GET(self) -> None:
        if self.path == "/held":
            release = threading.Event()
            self.server.held.put(release)
            release.wait(PATIENCE)
        body = f"{self.path} for {self.headers['X-Request-Id']}".encode()
        self.send_response(500 if self.path == "/broken" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


class GatewayTest(unittest.TestCase):
    def start(self, *command: object, stderr: int | None = None) -> subprocess.Popen[str]:
        process = self.enterContext(
            subprocess.Popen(
                list(map(str, command)),
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                cwd=self.folder,
            )
        )
        self.addCleanup(process.kill)
        return process

    def start_redis(self) -> None:
        self.redis = self.start(
            "./redis-server", "--bind", HOST, "--port", self.redis_port, "--save", ""
        )
        assert self.redis.stdout
        self.assertTrue(any("Ready to accept" in line for line in self.redis.stdout))

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # Debian's redis-server package is this link, and a system service that a test must not add.
        program = shutil.which("redis-check-rdb")
        assert program, "needs Redis (Debian: redis-tools)"
        (self.folder / "redis-server").symlink_to(program)
        self.backend = self.enterContext(Backend())
        threading.Thread(target=self.backend.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.backend.shutdown)
        self.redis_port = free_port()
        self.start_redis()
        with (self.folder / "log").open("a") as log:
            ports = 0, self.redis_port, self.backend.server_port
            self.gateway = self.start(PROGRAM, *ports, stderr=log.fileno())
        assert self.gateway.stdout
        self.port = int(self.gateway.stdout.readline().split(":")[1])

    def log_once(self, ready: Callable[[str], bool]) -> str:
        deadline = time.monotonic() + PATIENCE
        while not ready(log := (self.folder / "log").read_text()):
            self.assertLess(time.monotonic(), deadline, log[-2000:])
            time.sleep(0.005)
        return log

    def log_after_exit(self) -> str:
        status = self.gateway.wait(PATIENCE)
        log = (self.folder / "log").read_text()
        self.assertEqual(status, 0, log[-5000:])
        return log

    def send(self, path: str, connection: HTTPConnection | None = None) -> HTTPConnection:
        connection = connection or HTTPConnection(HOST, self.port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.request("GET", path)
        return connection

    def get(self, path: str, connection: HTTPConnection | None = None) -> HTTPResponse:
        return self.enterContext(self.send(path, connection).getresponse())

    def test_an_answer_has_both_downstreams_in_it_and_one_id_throughout(self) -> None:
        for number in (1, 2):
            response = self.get("/home")
            self.assertEqual(response.read().decode(), f"/home for {number}")
            self.assertEqual(response.headers["X-Visits"], str(number))
            self.assertEqual(response.headers["X-Request-Id"], str(number))
            self.log_once(lambda log: f"request={number} /home 200 OK\n" in log)

    def test_requests_may_be_pipelined_and_split(self) -> None:
        with socket.create_connection((HOST, self.port), PATIENCE) as client:
            client.sendall(b"GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\nGET /c HT")
            self.log_once(lambda log: "/b 200" in log)
            client.sendall(b"TP/1.0\r\n\r\n")
            answers = b"".join(iter(lambda: client.recv(4096), b""))
        self.assertEqual(re.findall(rb"/(\w) for", answers), [b"a", b"b", b"c"])

    def test_other_requests_are_refused(self) -> None:
        for path in ("/", "/a/b", "/a?b", "/a%0Ab", "/" + "a" * 65):
            self.assertEqual(self.get(path).status, 400, path)

    def test_a_failure_is_logged_under_its_request(self) -> None:
        self.assertEqual(self.get("/home").status, 200)
        self.assertEqual(self.get("/broken").status, 502)
        self.log_once(lambda log: "request=2 backend: HTTP response code" in log)

    def test_a_slow_backend_meets_the_deadline_and_holds_up_nobody_else(self) -> None:
        slow = self.send("/held")
        self.addCleanup(self.backend.held.get(timeout=PATIENCE).set)
        self.assertEqual(self.get("/home").status, 200)
        self.assertEqual(slow.getresponse().status, 504)
        self.log_once(lambda log: "request=1 backend: " in log)

    def test_it_outlasts_a_restart_of_redis(self) -> None:
        self.redis.kill()
        self.redis.wait()
        self.assertEqual(self.get("/home").status, 502)
        self.log_once(lambda log: "request=1 redis: " in log)
        self.start_redis()
        self.assertEqual(self.get("/home").status, 200)

    def test_a_drain_answers_what_is_under_way_and_closes_idle_connections(self) -> None:
        idle, late = self.send("/home"), self.send("/home")
        for connection in (idle, late):
            connection.getresponse().read()
        under_way = self.send("/held")
        release = self.backend.held.get(timeout=PATIENCE)
        self.gateway.terminate()
        self.log_once(lambda log: "draining" in log)
        release.set()
        for response in (self.get("/home", late), self.enterContext(under_way.getresponse())):
            self.assertEqual((response.status, response.headers["Connection"]), (200, "close"))
        self.assertEqual(idle.sock.recv(1), b"")
        self.log_after_exit()

    def visits(self, name: str) -> int:
        with socket.create_connection((HOST, self.redis_port), PATIENCE) as redis:
            redis.sendall(f"INCRBY visits:{name} 0\r\n".encode())
            return int(redis.recv(64)[1:])

    def test_no_accepted_request_fails_in_a_drain_under_load(self) -> None:
        wrk = self.start("wrk", "-t1", f"-c{CONNECTIONS}", "-d10s", f"http://{HOST}:{self.port}/a")
        self.log_once(lambda log: log.count("\n") > 1000)
        self.gateway.terminate()
        log = self.log_after_exit()
        wrk.send_signal(signal.SIGINT)
        report = wrk.communicate(timeout=PATIENCE)[0]

        answered = re.findall(r"^request=(\d+) /a 200 OK(?:, last)?$", log, re.M)
        self.assertEqual(sorted(map(int, answered)), list(range(1, log.count("\n"))))
        # Every connection was told that it was ending, so none lost a request on its way.
        self.assertEqual(log.count(", last\n"), CONNECTIONS)
        self.assertEqual(self.visits("a"), len(answered))
        self.assertIn(f" {len(answered)} requests in", report)
        self.assertNotIn("Non-2xx", report)


if __name__ == "__main__":
    unittest.main()

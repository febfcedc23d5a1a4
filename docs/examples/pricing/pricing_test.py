"""Starts the pricing server on a free loopback port, and uses and overloads it."""

import re
import shutil
import subprocess
import sys
import time
import unittest
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path

PROGRAM = sys.argv.pop(1)
PATIENCE = 30
CONNECTIONS = 64


class PricingTest(unittest.TestCase):
    def setUp(self) -> None:
        self.server = self.enterContext(
            subprocess.Popen([PROGRAM, "0"], stdout=subprocess.PIPE, text=True)
        )
        self.addCleanup(self.server.kill)
        assert self.server.stdout
        self.port = int(self.server.stdout.readline().split(":")[1])

    def send(self, path: str) -> HTTPConnection:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.request("GET", path)
        return connection

    def receive(self, connection: HTTPConnection) -> tuple[int, str]:
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def get(self, path: str) -> tuple[int, str]:
        return self.receive(self.send(path))

    def metrics_once(self, ready: Callable[[dict[str, int]], bool]) -> dict[str, int]:
        deadline = time.monotonic() + PATIENCE
        while True:
            text = self.get("/metrics")[1]
            found = re.findall(r"^(?:fastexec_tasks|pricing)_([a-z]+)\S* (\d+)$", text, re.M)
            metrics = {name: int(value) for name, value in found}
            if ready(metrics):
                return metrics
            self.assertLess(time.monotonic(), deadline, metrics)
            time.sleep(0.005)

    def resident_kib(self) -> int:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0])

    def overload(self, seconds: int) -> tuple[int, int]:
        """The answers that wrk received, and how many of them were errors."""
        url = f"http://127.0.0.1:{self.port}/price"
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", url]
        report = subprocess.check_output(command, text=True, timeout=PATIENCE)
        answers = re.findall(r"(\d+) requests in", report)
        errors = re.findall(r"Non-2xx or 3xx responses: (\d+)", report)
        return int(answers[0]), sum(map(int, errors))

    def test_it_prices_and_refuses_nonsense(self) -> None:
        self.assertEqual(self.get("/price?quantity=3"), (200, "7.50\n"))
        for query in ("quantity=-1", "quantity=", "backend_ms=1e9", "quantity"):
            self.assertEqual(self.get(f"/price?{query}")[0], 400)

    def test_a_slow_request_times_out_and_frees_its_worker(self) -> None:
        self.send("/price?backend_ms=600000").close()
        self.assertEqual(self.get("/price?backend_ms=600000")[0], 504)
        self.metrics_once(lambda now: now["cancelled"] == 2 and now["active"] == 0)

    @unittest.skipUnless(shutil.which("promtool"), "needs promtool")
    def test_promtool_accepts_the_metrics(self) -> None:
        text = self.get("/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)

    @unittest.skipUnless(shutil.which("wrk"), "needs wrk")
    def test_overload_is_shed_and_accounted_for_in_flat_memory(self) -> None:
        warm_up = self.overload(1)
        before = self.resident_kib()
        answers, errors = map(sum, zip(warm_up, self.overload(2)))
        self.assertLess(self.resident_kib() - before, 1024)
        seen = self.metrics_once(lambda now: now["completed"] + now["cancelled"] >= now["accepted"])
        self.assertGreater(seen["completed"], 0)
        self.assertGreater(seen["rejected"], 0)
        self.assertEqual(seen["accepted"] + seen["rejected"], seen["offered"])
        self.assertLessEqual(seen["completed"], seen["accepted"])
        # Each run of wrk hangs up on at most one request for each connection.
        self.assertIn(seen["offered"] - answers, range(2 * CONNECTIONS + 1))
        self.assertIn(seen["rejected"] + seen["cancelled"] - errors, range(2 * CONNECTIONS + 1))

    def test_sigterm_lets_short_requests_finish_and_interrupts_long_ones(self) -> None:
        short = self.send("/price?backend_ms=200")
        long = self.send("/price?backend_ms=600000")
        self.metrics_once(lambda now: now["accepted"] == 2)
        self.server.terminate()
        self.assertEqual(self.receive(short), (200, "2.50\n"))
        self.assertEqual(self.receive(long), (503, "shutting down\n"))
        self.assertEqual(self.server.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()

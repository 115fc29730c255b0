"""Real server processes on loopback, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


def wait_for(condition, seconds=60):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


class Server:
    def __init__(self, process, output):
        self.process = process
        self._output = output
        self.listening = wait_for(self._listening)
        self.port = self.listening["ports"][0]
        self.address = f"{self.listening['host']}:{self.port}"

    def output(self):
        """All that the process has printed, up to its last whole line."""
        return self._output.read_text().rpartition("\n")[0]

    def log(self, event=None):
        lines = [json.loads(line) for line in self.output().splitlines() if line.startswith("{")]
        return [line for line in lines if event in (None, line["event"])]

    def _listening(self):
        assert self.process.poll() is None, self.output()
        return next(iter(self.log("listening")), None)


@contextmanager
def launched(command, env=None):
    """The server that `command` starts, once it listens."""
    with tempfile.NamedTemporaryFile() as output:
        environment = {**os.environ, **(env or {})}
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment, cwd=ROOT)
        try:
            yield Server(process, Path(output.name))
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()


def running(*arguments, env=None):
    """`python ARGUMENTS` as a server on a free port."""
    return launched([sys.executable, *arguments, "--port", 0], env)

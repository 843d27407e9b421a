"""The noisy site's stdio server, spoken to line by line."""

import json
import subprocess
import sys
import tempfile

from tests.harness.processes import ROOT
from tests.harness.sites import environment
from tests.protocol.wire import modern

SETTINGS = "tests.clients.noisy.settings"


class Channel:
    def __init__(self, demo, *arguments, program=("django", "mcp_stdio"), env=None, **settings):
        variables = environment(SETTINGS, demo.env | {"MCP_RESOURCES": json.dumps(settings)})
        self._errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", *program, "--user", "alice", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=variables | (env or {}),
            cwd=ROOT,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.process.kill()
        with self.process, self._errors:
            assert "Traceback" not in self.stderr

    @property
    def stderr(self):
        with open(self._errors.name) as file:
            return file.read()

    def send(self, *messages):
        for one in messages:
            self.process.stdin.write(one if isinstance(one, bytes) else json.dumps(one).encode())
            self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def receive(self):
        line = self.process.stdout.readline()
        assert line, self.stderr
        return json.loads(line)

    def ask(self, message):
        self.send(message)
        return self.receive()

    def listen(self, id_, **wanted):
        reply = self.ask(modern("subscriptions/listen", id_, notifications=wanted))
        assert reply["method"] == "notifications/subscriptions/acknowledged"
        return reply["params"]

    def rest(self):
        """What is written until the process ends, as it must, with status 0."""
        messages = [json.loads(line) for line in self.process.stdout]
        assert self.process.wait(30) == 0
        return messages

    def finish(self):
        self.process.stdin.close()
        return self.rest()

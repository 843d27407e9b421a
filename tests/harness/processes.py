"""Finding, starting and stopping programs."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]


def unavailable(reason):
    """Skip the test, or fail it where everything is meant to be installed."""
    if os.environ.get("MCP_TEST_REQUIRE_ALL") == "1":
        pytest.fail(f"{reason}, and MCP_TEST_REQUIRE_ALL is set", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def require(program):
    """Return the program's path. Debian keeps some servers off an ordinary user's PATH."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*os.get_exec_path(), "/usr/sbin", *map(str, postgresql)]
    path = shutil.which(program, path=os.pathsep.join(folders))
    return path or unavailable(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=30):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition.__qualname__} was still false after {timeout} s")
        time.sleep(0.03)
    return value


def run(command, *, check=True, **options):
    """Run a command to its end. A failure shows what it printed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if check and result.returncode:
        raise RuntimeError(
            f"{result.args} exited with {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return result


class Process:
    """A program on a free loopback port, with a temporary folder, for the length of a `with`.

    A subclass gives `command()`, and may override `prepare()` and `ready()`.
    """

    stop_signal = signal.SIGTERM

    def __init__(self, *, port=None, **popen_options):
        self.port = port or free_port()
        self.popen_options = popen_options
        self.process = None
        self.directory = None
        self._final_log = None

    def command(self):
        raise NotImplementedError

    def prepare(self):
        """Fill `self.directory`, once, before the first start."""

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="mcp-test-"))
        (self.directory / "log").touch()
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        self.stop()
        self._final_log = self.log
        shutil.rmtree(self.directory)

    @property
    def pid(self):
        return self.process.pid

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def log(self):
        """Everything printed so far, across restarts."""
        if self._final_log is not None:
            return self._final_log
        return (self.directory / "log").read_text(errors="replace")

    def start(self):
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command())),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.popen_options,
            )
        with suppress(TimeoutError):
            wait_until(lambda: not self.running or self.ready(), timeout=90)
        if not (self.running and self.ready()):
            raise RuntimeError(f"{self.process.args} did not start:\n{self.log}")

    def stop(self, timeout=10):
        """Ask the program to end, kill it after `timeout`, and return its exit status."""
        if self.running:
            self.thaw()
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout)
            self.kill()
        return self.process and self.process.returncode

    def kill(self):
        """End the program and its workers at once, as a crash would."""
        if self.running:
            workers = psutil.Process(self.pid).children(recursive=True)
            self.process.kill()
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Keep connections open and answer none of them."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

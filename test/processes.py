"""Python programs in processes of their own. Importing torch and transformers would be most of a node's start."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing.context import ForkServerProcess

# A server imports these once, and does nothing else, so each program that is forked from it starts afresh.
multiprocessing.set_forkserver_preload(
    [
        "phier.cli",
        "phier.storage.models",
        "phier_ros.node",
        *(f"transformers.models.{family}.modeling_{family}" for family in ("auto", "bert", "siglip", "vit")),
    ]
)


class Program:
    """`python *arguments`, which begin with -m or -c. A `cold` one starts and ends exactly as a user's does."""

    def __init__(self, *arguments, cold=False):
        self._output = tempfile.NamedTemporaryFile("a+")  # noqa: SIM115
        if cold:
            options = {"stdout": self._output, "stderr": subprocess.STDOUT, "cwd": tempfile.gettempdir()}
            self.process = subprocess.Popen([sys.executable, *arguments], **options)
        else:
            self.process = _Forked(target=_run, args=(self._output.name, dict(os.environ), *arguments))
            self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
            print(self.log)
            self._output.close()

    @property
    def log(self):
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()


class _Forked(ForkServerProcess):
    """With the methods of subprocess.Popen that the tests use."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        assert self.exitcode is not None, "the program did not end"
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run(output, environment, flag, program, *arguments):
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(file, stream.fileno())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(tempfile.gettempdir())
    sys.argv = [flag, *arguments]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__")
    else:
        exec(program, {"__name__": "__main__"})

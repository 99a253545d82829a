"""Real `vicinal` processes that skip the seconds which its imports take."""

import multiprocessing
import os
import signal
import subprocess

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def _run(arguments, environment, folder, outputs):
    from vicinal.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    main(arguments, prog_name="vicinal")


class Forked:
    """`vicinal ARGUMENTS`, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, environment, stdout, stderr):
        given = arguments, environment, os.getcwd(), (stdout, stderr)  # noqa: PTH109
        self._process = _CONTEXT.Process(target=_run, args=given)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("vicinal", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

"""Real Vicinal processes and real databases, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import psycopg

from tests.forking import Forked
from vicinal.accounts.manage import create_account
from vicinal.schemas.accounts import NewAccount
from vicinal.store.database import Database

VICINAL = str(Path(sys.executable).with_name("vicinal"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} s."
        time.sleep(pause)
    return result


def environment(database_url, **settings):
    inherited = {name: value for name, value in os.environ.items() if "VICINAL_" not in name}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Without bytecode, a start takes twice as long.
    settings = {"database_url": database_url, **settings}
    return inherited | {f"VICINAL_{name.upper()}": str(value) for name, value in settings.items()}


def run(database_url, *arguments, **settings):
    """`vicinal ARGUMENTS`, to its end."""
    arguments = [*map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("out", "errors")]
        status = Forked(arguments, environment(database_url, **settings), *outputs).wait(300)
        return subprocess.CompletedProcess(arguments, status, *map(Path.read_text, outputs))


class Process:
    """`vicinal ARGUMENTS`, with its output in a file. Stopped on leaving a `with` block.

    Without a `program`, it is forked from a process that has done the imports.
    """

    def __init__(self, database_url, *arguments, program=None, **settings):
        self.database_url = database_url
        program = program or ([VICINAL] if "--workers" in arguments else None)  # It spawns others.
        self._program, self._arguments = program, [*map(str, arguments)]
        self._environment = environment(database_url, **settings)
        self._output = tempfile.NamedTemporaryFile("ab", prefix="vicinal-", suffix=".log")  # noqa: SIM115
        self.start()

    def start(self):
        if self._program is None:
            self.process = Forked(self._arguments, self._environment, *[self._output.name] * 2)
            return
        command, output = [*self._program, *self._arguments], self._output
        self.process = subprocess.Popen(
            command, env=self._environment, stdout=output, stderr=output
        )

    @property
    def log(self):
        return Path(self._output.name).read_text()

    def kill(self):
        """`kill -9`, for the processes that it has started too."""
        if self.process.poll() is None:
            parent = psutil.Process(self.process.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self.kill()
        if kind:
            print(self.log[-5000:])
        self._output.close()


class Worker(Process):
    def __init__(self, database_url, **settings):
        super().__init__(database_url, "worker", **settings)

    def is_ready(self):
        assert self.process.poll() is None, self.log
        return "Waiting for jobs." in self.log

    def ready(self):
        wait_for(self.is_ready, seconds=400)
        return self


class Server(Process):
    def __init__(self, database_url, *arguments, **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        super().__init__(database_url, "serve", "--port", port, *arguments, **settings)

    def is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/readyz", verify=False).is_success
        except httpx.TransportError:
            return False

    def ready(self):
        wait_for(self.is_ready, seconds=400)
        return self

    def restart(self):
        self.kill()
        self.start()
        self.ready()

    def __enter__(self):
        try:
            return self.ready()
        except BaseException:
            self.kill()
            raise

    def new_account(self, name=None, admin=False):
        """A new account's name and key."""
        request = NewAccount(name=name or f"user-{uuid4().hex[:12]}", admin=admin)
        with closing(Database(self.database_url)) as database:
            return request.name, create_account(database, request).key


def postgres_programs():
    """The folder of `initdb` and `pg_ctl`, or None. Debian keeps them off the PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).parent for path in found if path), None)


class Postgres:
    """A cluster of its own, in a temporary folder."""

    def __init__(self, folder, settings=()):
        self.folder, self.port, self.settings = folder, free_port(), settings
        self._run("initdb", "--username=vicinal", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self.folder / "data", *arguments]
        user = postgres_user()
        subprocess.run(command, check=True, user=user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        options += "".join(f" -c {setting}" for setting in self.settings)
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def new_database(self, folder=None):
        """In an empty folder of its own, if one is given."""
        name = f"test_{uuid4().hex}"
        with self._connect() as connection:
            if folder:
                shutil.chown(folder, postgres_user() or os.geteuid())
                connection.execute(f"CREATE TABLESPACE {name} LOCATION '{folder}'")
            connection.execute(f"CREATE DATABASE {name} TABLESPACE {name if folder else 'DEFAULT'}")
        return f"postgresql+psycopg://vicinal@127.0.0.1:{self.port}/{name}"

    def drop_database(self, url):
        name = url.rpartition("/")[2]
        with self._connect() as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.execute(f"DROP TABLESPACE IF EXISTS {name}")

    def _connect(self):
        url = f"postgresql://vicinal@127.0.0.1:{self.port}/postgres"
        return psycopg.connect(url, autocommit=True)


def postgres_user():
    """PostgreSQL refuses to run as root."""
    return "postgres" if os.geteuid() == 0 else None


@contextmanager
def running_postgres(*settings):
    with tempfile.TemporaryDirectory(prefix="vicinal-postgres-") as folder:
        if user := postgres_user():
            shutil.chown(folder, user)
        cluster = Postgres(Path(folder), settings)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()

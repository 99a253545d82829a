"""PostgreSQL as people run it."""

import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest

from tests.api.caller import Api
from tests.faults.failover import seconds_to_resume
from tests.faults.support import cloud, sql
from tests.processes import Server, free_port, postgres_user, run, wait_for

PGBOUNCER = "/usr/sbin/pgbouncer"


def exercise(server):
    """More than five of each statement, after which psycopg prepares it."""
    with Api(server) as api:
        api.upload("rows", cloud(300))
        for row in range(12):
            api.change("rows", delete=[row])
            assert api.classify("rows", [[0] * 8])["version"] == row + 2
            api.run("rows", "edit")


@contextmanager
def pooled(cluster):
    """The port of a PgBouncer in transaction mode, which hands out its sessions in turn."""
    port, settings = free_port(), cluster.folder / "pgbouncer.ini"
    settings.write_text(
        f"""[databases]
* = host=127.0.0.1 port={cluster.port} user=vicinal
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
"""
    )
    with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=postgres_user()) as process:
        try:
            with closing(socket.socket()) as probe:
                wait_for(lambda: not probe.connect_ex(("127.0.0.1", port)))
            yield port
        finally:
            process.terminate()


@pytest.mark.skipif(not shutil.which(PGBOUNCER), reason="PgBouncer is not installed.")
def test_replicas_start_together_and_work_behind_pgbouncer(postgres):
    with pooled(postgres) as port, ExitStack() as stack:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        servers = [stack.push(Server(url)) for _ in range(2)]
        for server in servers:
            exercise(server.ready())
        assert not any('"ERROR"' in server.log or "prepared" in server.log for server in servers)


def test_a_session_that_is_closed_while_it_idles_costs_no_request(postgres):
    url = postgres.new_database()
    name = url.rpartition("/")[2]
    sql(url, f"ALTER DATABASE {name} SET idle_session_timeout = '300ms'")
    others = f"FROM pg_stat_activity WHERE datname = '{name}' AND pid != pg_backend_pid()"
    with Server(url, "--no-jobs") as server, Api(server) as api:
        for row in range(4):
            api.create(f"set-{row}", [0], [0])
            time.sleep(0.4)
            if row % 2:  # As a proxy's own timeout would.
                assert sql(url, f"SELECT pg_terminate_backend(pid, 5000) {others}")


def test_a_database_that_is_not_utf8_is_refused_with_the_remedy(postgres):
    url = postgres.new_database().rpartition("/")[0]
    with psycopg.connect(url.replace("+psycopg", "") + "/postgres", autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    done = run(f"{url}/latin", "serve")
    assert done.returncode == 1
    assert "LATIN1" in done.stderr and "ENCODING 'UTF8'" in done.stderr


def test_requests_and_jobs_move_to_the_next_host_when_one_falls_silent(postgres):
    # The system's own timeouts would take a quarter of an hour.
    assert max(seconds_to_resume(postgres)) < 120

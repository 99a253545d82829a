"""An operator's commands. They work on the database that VICINAL_DATABASE_URL names."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from vicinal.settings import Settings
    from vicinal.store.database import Database

log = logging.getLogger(__name__)


@contextmanager
def _explained() -> Iterator[None]:
    """Tell what is wrong with a setting or an argument, without a traceback."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        prefix = "VICINAL_" if error.title == "Settings" else ""
        first = error.errors()[0]
        raise click.UsageError(
            f"{prefix}{first['loc'][0]}".upper() + f": {first['msg']}."
        ) from None


def _settings() -> Settings:
    from vicinal.settings import Settings

    with _explained():
        return Settings()


@contextmanager
def _opened() -> Iterator[Database]:
    from vicinal.store.database import Database

    with closing(Database(_settings().database_url)) as database:
        yield database


@contextmanager
def _migrated() -> Iterator[Database]:
    from vicinal import maintenance

    with _opened() as database:
        maintenance.migrate(database)
        yield database


def _start_up() -> Settings:
    from vicinal import allocator, logs, machine

    allocator.share_arenas()
    # OpenBLAS and Arrow would go by the machine's cores, and not by a container's quota.
    os.environ.setdefault("OMP_NUM_THREADS", str(machine.n_cores()))
    # OpenBLAS's idle threads spin for 2 ** this many cycles, on cores that others could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    settings = _settings()
    logs.configure(settings.log_level)
    with _migrated() as database:
        log.info("The database is %s.", database.address)
    log.info("Loading the kernels. A first start compiles them, which takes a minute or two.")
    import vicinal.app  # noqa: F401

    return settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True)
@click.option("--workers", default=1, type=click.IntRange(1), help="Server processes.")
@click.option("--no-jobs", is_flag=True, help="Leave jobs to `vicinal worker`.")
@click.option("--demo", is_flag=True, help="In a new database, make an account and a dataset.")
def serve(host: str, port: int, workers: int, no_jobs: bool, demo: bool) -> None:
    """Migrate, warm up, serve, and run jobs."""
    import uvicorn

    if no_jobs:
        os.environ["VICINAL_RUN_JOBS"] = "false"
    settings = _start_up()
    if demo:
        _show_demo(settings, f"http://{host}:{port}")
    log.info("Serving on http://%s:%d.", host, port)
    uvicorn.run(
        "vicinal.app:from_environment",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        lifespan="on",
        http="vicinal.api.plumbing.connection:Connection",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_worker_healthcheck=60,
        timeout_graceful_shutdown=settings.drain_seconds,
    )


def _show_demo(settings: Settings, url: str) -> None:
    from vicinal import demo
    from vicinal.service import Service

    with closing(Service(settings)) as service:
        key = demo.create_demo(service)
    if key:
        click.echo(
            f"\nYour API key, shown only this once:\n\n  {key}\n\n"
            f"Enter it at {url}, or try:\n\n"
            f"  curl {url}/v1/datasets/{demo.NAME}/classify -H 'Authorization: Bearer {key}'"
            """ -d '{"queries": [[1, 1]], "k": 3}'\n"""
        )


@click.command()
def worker() -> None:
    """Run jobs only."""
    settings = _start_up()
    from vicinal.jobs.worker import Worker
    from vicinal.service import Service

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with closing(Service(settings)) as service:
        running = Worker(service)
        stopping.wait()
        running.stop()
    # Python would wait for the threads of the jobs that have just been handed back.
    os._exit(0)


@click.command()
def migrate() -> None:
    """Bring the database up to date."""
    with _migrated() as database:
        click.echo(f"{database.address} is up to date.", err=True)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database to a new FILE, while the service runs."""
    from vicinal import maintenance

    # Not migrated, since the backup before an upgrade must not be the upgrade.
    with _opened() as database:
        maintenance.back_up(database, file)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Fill an empty database, of either kind, from a backup FILE."""
    from vicinal import maintenance

    with _migrated() as database:
        maintenance.restore(database, file)


@click.group()
def accounts() -> None:
    """Manage accounts, directly in the database."""


@accounts.command("create")
@click.argument("name")
@click.option("--admin", is_flag=True, help="May manage accounts and read metrics.")
def create_account(name: str, admin: bool) -> None:
    """Create an account, and print its first API key."""
    from vicinal.accounts.manage import create_account
    from vicinal.schemas.accounts import NewAccount

    with _explained():
        request = NewAccount(name=name, admin=admin)
    with _migrated() as database:
        click.echo(create_account(database, request).key)


@accounts.command("list")
def list_accounts() -> None:
    """List the accounts."""
    from vicinal.accounts.manage import list_accounts
    from vicinal.schemas.queries import PageQuery

    query: PageQuery | None = PageQuery()
    with _migrated() as database:
        while query:
            page = list_accounts(database, _settings(), query)
            for account in page.items:
                click.echo(
                    account.name + "\tadmin" * account.admin + "\tdisabled" * account.disabled
                )
            query = PageQuery(cursor=page.next_cursor) if page.next_cursor else None


@accounts.command("key")
@click.argument("name")
def issue_key(name: str) -> None:
    """Print a new API key for an account that has lost its own."""
    from vicinal.accounts.keys import issue_key

    with _migrated() as database:
        click.echo(issue_key(database, name).key)


COMMANDS: list[click.Command] = [serve, worker, migrate, backup, restore, accounts]

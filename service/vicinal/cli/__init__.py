"""The `vicinal` command. Each command imports what it needs, so that starting stays quick."""

from typing import Any

import click

from vicinal.cli import operating
from vicinal.errors import VicinalError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VicinalError as error:
            raise click.ClickException(error.detail) from None


@click.group(cls=_Group, commands=operating.COMMANDS)
@click.version_option(package_name="vicinal")
def main() -> None:
    """Exact, fast nearest-neighbor classification."""

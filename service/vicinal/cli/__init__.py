"""The `vicinal` command. Each command imports what it needs, so that starting stays quick."""

from typing import Any

import click

from vicinal.cli import (
    admin,
    analyses,
    classifying,
    datasets,
    jobs,
    keys,
    models,
    operating,
    rows,
    versions,
)
from vicinal.errors import VicinalError

_SECTIONS = {
    "Datasets": [*datasets.COMMANDS, *rows.COMMANDS, *models.COMMANDS, *versions.COMMANDS],
    "Classifying": classifying.COMMANDS,
    "Measuring and improving": [*analyses.COMMANDS, *jobs.COMMANDS],
    "Accounts": [*keys.COMMANDS, *admin.COMMANDS],
    "Running the service": operating.COMMANDS,
}


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VicinalError as error:
            raise click.ClickException(error.detail) from None
        except ModuleNotFoundError as error:
            if self.commands.get(ctx.invoked_subcommand or "") not in operating.COMMANDS:
                raise
            raise click.ClickException(
                f"`vicinal {ctx.invoked_subcommand}` needs the server's packages, and "
                f"{error.name} is missing. Install them with: pip install 'vicinal[server]'"
            ) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:11}", each.get_short_help_str(100)) for each in commands]
                )


@click.group(
    cls=_Group,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="vicinal")
def main() -> None:
    """Exact, fast nearest-neighbor classification.

    Commands call the server at VICINAL_URL (by default http://127.0.0.1:8000) with the key in
    VICINAL_API_KEY. Those that run the service use VICINAL_DATABASE_URL instead.
    """

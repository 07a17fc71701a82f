"""The command line. Each command parses, calls `Catalog` once, and presents."""

import click

from packlens.cli import audit, common, evaluation, imports, model, products, search, site, upkeep


@click.group(cls=common.Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="packlens")
def main() -> None:
    """Product image search that reads the label. Start with: packlens demo"""


for module in (imports, model, search, evaluation, audit, site, products, upkeep):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)

"""The entry point."""

from typing import Annotated

import typer

from twoslice.cli.decode import decode
from twoslice.cli.examples import examples
from twoslice.cli.fit import fit
from twoslice.cli.forecast import forecast
from twoslice.cli.learn import learn
from twoslice.cli.monitor import monitor
from twoslice.cli.process import prepare_process
from twoslice.cli.simulate import simulate

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (learn, fit, decode, forecast, monitor, simulate, examples):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"twoslice {version('twoslice')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn dynamic Bayesian networks, and decode, forecast and monitor with them."""
    prepare_process()

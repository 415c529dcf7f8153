"""The `noisebench` command."""

import sys

import typer

from noisebench.cli import (
    clean,
    dashboard,
    data,
    doctor,
    entropy,
    leaderboard,
    methods,
    plan,
    run,
    step,
    submissions,
)
from noisebench.cli.options import ListingMetrics
from noisebench.errors import UserError
from noisebench.files import explaining_file_errors
from noisebench.process import tune_process
from noisebench.supervision import supervise

# The workflow supervises its own jobs.
RUN_USERS_CODE = ("plan", "doctor", "methods", "new", "check", "submit", "verify", "entropy")

app = typer.Typer(
    help="A fair benchmark for noise injected into a network's features.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(plan.plan)
app.command()(doctor.doctor)
app.command()(clean.clean)
app.command(cls=ListingMetrics)(leaderboard.leaderboard)
app.command()(dashboard.dashboard)
app.command(cls=ListingMetrics)(dashboard.report)
app.command()(methods.methods)
app.command()(methods.new)
app.command()(methods.check)
app.command()(submissions.submit)
app.command()(submissions.verify)
app.command()(entropy.entropy)
app.add_typer(data.app, name="data")
app.command(hidden=True)(step.step)


def main() -> None:
    tune_process()
    try:
        if sys.argv[1:] and sys.argv[1] in RUN_USERS_CODE:
            supervise()
        with explaining_file_errors():
            app()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

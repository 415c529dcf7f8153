"""What a person sees: our own lines, while Snakemake's account goes to its log."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import snakemake
from snakemake.logging import logger


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    say(f"error: {message.strip()}")
    raise SystemExit(2)


class LogFilter(logging.Filter):
    """Keeps Snakemake's account off the screen, and remembers why a job failed."""

    def __init__(self, workflow: Any, on_job_failure: Callable[[], None]) -> None:
        super().__init__()
        self.on_job_failure = on_job_failure
        self.workflow, output = workflow, workflow.output_settings
        self.shows_all = output.verbose or output.printshellcmds
        self.hides_errors = False  # while jobs run, since the last message reports them better
        self.job_failure = ""  # an executor's reason, such as Slurm's for refusing a job
        self.last_error = ""
        for handler in logger.handlers:
            if not isinstance(handler, logging.FileHandler):
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        is_job_failure = getattr(record, "event", None) in ("job_error", "group_error")
        if is_job_failure:
            self.on_job_failure()
        if self.shows_all:
            return True
        if record.levelno < logging.WARNING:
            runs_jobs = self.workflow.execution_settings and not self.workflow.dryrun
            # The API remarks on its settings before it is known whether jobs will run.
            return not runs_jobs and record.module != "api"
        if not self.hides_errors:
            return True
        if is_job_failure:
            self.job_failure = getattr(record, "rule_msg", None) or self.job_failure
        elif record.levelno >= logging.ERROR:
            self.last_error = record.getMessage()
        # An executor plugin's warnings concern the user. Snakemake's own are about our rules.
        is_own = Path(record.pathname).is_relative_to(Path(snakemake.__file__).parent)
        return record.levelno == logging.WARNING and not is_own

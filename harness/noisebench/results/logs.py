"""What a job's log says about a run that left no record."""

from pathlib import Path

from noisebench.results.naming import name_trial
from noisebench.suite.benchmark import Trial


def cause_in_log(trial: Trial, log: Path) -> str | None:
    """Say why a job that is no longer running left no record, if it ever started."""
    # A run's evaluations share a log, which holds every try.
    text = log.read_text(errors="replace") if log.exists() else ""
    _, has_started, last_try = text.rpartition(f"{name_trial(trial)}: started at")
    if errors := [line for line in last_try.splitlines() if "error" in line.lower()]:
        return errors[-1].removeprefix("error: ")[:500]
    return "its job died. Check memory and time limits" if has_started else None

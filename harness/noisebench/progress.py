"""How far the job in this process has come, in a file that the workflow's progress line reads."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

SECONDS_BETWEEN_WRITES = 1.0


@dataclass
class _Reporter:
    file: Path
    started: float = field(default_factory=time.monotonic)
    written: float = field(default_factory=time.monotonic)
    resumed_at: float | None = None

    def write(self, share: float, note: str) -> None:
        self.written = time.monotonic()
        report = {"seconds": self.written - self.started, "share": share, "note": note}
        with suppress(OSError):  # no job fails for its progress
            self.file.write_text(json.dumps(report), encoding="utf-8")


_reporters: list[_Reporter] = []


@contextmanager
def reporting_to(file: Path) -> Iterator[None]:
    file.parent.mkdir(exist_ok=True)
    _reporters.append(reporter := _Reporter(file))
    try:
        yield
        reporter.write(1, "")
    finally:
        _reporters.pop()


def report(done: int, total: int, note: str = "") -> None:
    """Call it as each piece of the work begins. Outside a job it does nothing."""
    for reporter in _reporters:
        if reporter.resumed_at is None:
            reporter.resumed_at = done
        if time.monotonic() - reporter.written >= SECONDS_BETWEEN_WRITES:
            # The share is of this try's work, since the seconds are.
            reporter.write((done - reporter.resumed_at) / (total - reporter.resumed_at), note)

"""Scoring rule 10: a failure that is surely a run's own is recorded as its result. Any other
error is left to fail the job, which is then tried again."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from noisebench.models.method_calls import MethodFailed, is_the_machines_fault
from noisebench.results.runs import Failure


class Diverged(Exception):
    """The loss or the logits are no longer finite."""


@dataclass
class Attempt:
    failure: Failure | None = None


@contextmanager
def attempt() -> Iterator[Attempt]:
    """Catch a failure that is the run's own, and keep it in the value of the `with`."""
    made = Attempt()
    try:
        yield made
    except (Diverged, torch.linalg.LinAlgError, MethodFailed) as error:
        if isinstance(error, torch.linalg.LinAlgError) and is_the_machines_fault(error):
            raise
        traceback.print_exc()
        made.failure = Failure(
            status="failed" if isinstance(error, MethodFailed) else "diverged",
            cause=" ".join(str(error).split())[:500],
        )

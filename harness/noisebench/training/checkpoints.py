"""What a run needs to go on after an interruption, and when to save it."""

import io
import os
import signal
import time
import zipfile
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import torch

from noisebench.files import atomic_write
from noisebench.models.method_calls import is_the_machines_fault
from noisebench.supervision import STOP_SIGNALS


@dataclass
class Checkpoint:
    """No generator's state is here, since every random draw is seeded by its step."""

    step: int = 0
    weights: dict[str, torch.Tensor] | None = None
    optimiser: dict[str, Any] | None = None
    loss_sum: float = 0.0  # since the last point of the curves
    curves: list[dict[str, Any]] = field(default_factory=list)
    best_step: int | None = None
    best_weights: dict[str, torch.Tensor] | None = None
    best_losses: torch.Tensor | None = None  # the scaled NLL of each validation image
    setups: list[dict[str, Any]] = field(default_factory=list)  # of the jobs that got this far
    seconds: float = 0.0  # that those jobs took, up to their last saves

    def __post_init__(self) -> None:
        self._loaded = time.monotonic()

    @classmethod
    def load(cls, path: Path) -> Self:
        """A missing or damaged file gives the start of training."""
        if not path.exists():
            return cls()
        content = io.BytesIO(path.read_bytes())
        try:
            # torch.load ignores the checksums that torch.save writes.
            if member := zipfile.ZipFile(content).testzip():
                raise zipfile.BadZipFile(f"{member} has changed")
            content.seek(0)
            return cls(**torch.load(content, "cpu", weights_only=True))
        except Exception as error:
            if is_the_machines_fault(error):
                raise
            print(f"{path} is damaged ({error!r}), so training starts again", flush=True)
            return cls()

    def save(self, path: Path) -> None:
        # Through memory, since torch.save reports a full disk as an ordinary RuntimeError.
        buffer = io.BytesIO()
        content = {each.name: getattr(self, each.name) for each in fields(self)}
        torch.save(content | {"seconds": self.seconds + time.monotonic() - self._loaded}, buffer)
        with atomic_write(path) as partial:
            partial.write_bytes(buffer.getbuffer())


class Alarm:
    """Says when to save: after some time, or because a signal asks the process to stop."""

    def __init__(self) -> None:
        self.interval = float(os.environ.get("NOISEBENCH_CHECKPOINT_SECONDS", 600))
        self.signal = 0
        self.reset()

    def reset(self) -> None:
        self._deadline = time.monotonic() + self.interval

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._deadline

    def __enter__(self) -> Self:
        self._handlers = [signal.signal(number, self._note) for number in STOP_SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(STOP_SIGNALS, self._handlers, strict=True):
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        self.signal = number

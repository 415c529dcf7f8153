"""Training curves as TensorBoard's events, for `run --tensorboard`."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Curves = Sequence[Mapping[str, Any]]


@contextmanager
def writing_events(folder: Path | None) -> Iterator[Callable[[Curves], None]]:
    """Yield a function that writes the curves' new points. Without a folder it does nothing."""
    if folder is None:
        yield lambda curves: None
        return
    from torch.utils.tensorboard import SummaryWriter

    written = 0

    def write(curves: Curves) -> None:
        nonlocal written
        for point in curves[written:]:
            for name in point.keys() - {"phase", "step"}:
                tag = name.replace("_", "/", 1) if "validation" in name else f"train/{name}"
                writer.add_scalar(tag, point[name], point["step"])
        written = len(curves)
        writer.flush()

    # A resumed run writes its curves from their start, which must then show only once.
    shutil.rmtree(folder, ignore_errors=True)
    with SummaryWriter(str(folder)) as writer:
        yield write

"""The places where the host waits for a GPU, real or simulated."""

import sys
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import torch

from noisebench.locations import PACKAGE

WAITS = set()  # our innermost file and function


def note_wait():
    codes = (frame.f_code for frame, _ in traceback.walk_stack(None))
    ours = next((code for code in codes if Path(code.co_filename).is_relative_to(PACKAGE)), None)
    WAITS.add(f"{Path(ours.co_filename).name}:{ours.co_name}" if ours else "elsewhere")


@contextmanager
def noting_waits():
    """The simulated GPU notes its own. CUDA warns of each, if asked to."""
    WAITS.clear()
    if "tests.gpu.simulated" in sys.modules:
        yield WAITS
        return
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.filterwarnings("always", "called a synchronizing CUDA operation")
            warnings.showwarning = lambda *_: note_wait()
            yield WAITS
    finally:
        torch.cuda.set_sync_debug_mode("default")

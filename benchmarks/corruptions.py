"""Time to make all 15 x 5 corruptions of an image, against imagecorruptions-imaug."""

import itertools
import time

import cv2
import imagecorruptions
import torch

from benchmarks.setting import pictures
from noisebench.corruptions import corrupt
from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES

CONDITIONS = list(itertools.product(CORRUPTIONS, SEVERITIES))
# The peer takes one image at a time, so a few give its rate.
PEER_PIXELS = 2**14
PEER_LEAST_IMAGES = 2


def measure(size: int, device: torch.device, images: int) -> tuple[float, float]:
    """Return the seconds an image for all 75 conditions: ours, and the peer's on one core.

    The two take turns at each condition after a warm-up, since a shared machine's speed drifts.
    On a CPU the seconds are CPU time. `size` is at least 32.
    """
    batch = pictures(images, size, size)
    count = max(PEER_LEAST_IMAGES, PEER_PIXELS // size**2)
    arrays = batch[:count].permute(0, 2, 3, 1).contiguous().numpy()
    batch = batch.to(device)
    clock = time.perf_counter if batch.is_cuda else time.process_time

    def run_ours(name: str, severity: int) -> None:
        corrupt(batch, name, severity)
        if batch.is_cuda:
            torch.cuda.synchronize(device)

    ours = theirs = 0.0
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    for name, severity in CONDITIONS:
        # numba compiles glass blur anew for some severities.
        imagecorruptions.corrupt(arrays[0, :32, :32], severity, name)
        run_ours(name, severity)
        start = clock()
        run_ours(name, severity)
        middle = clock()
        for array in arrays:
            imagecorruptions.corrupt(array, severity, name)
        ours, theirs = ours + middle - start, theirs + clock() - middle
    cv2.setNumThreads(threads)
    return ours / len(batch), theirs / len(arrays)

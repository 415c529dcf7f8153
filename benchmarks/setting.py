"""Made-up images, and suites over them, so that the benchmarks need no download."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import torch
import torch.nn.functional as F
import yaml
from PIL import Image

from noisebench.pipeline.resolve import Resolved, resolve
from noisebench.pipeline.timing import seconds_a_unit
from noisebench.pipeline.work import Request
from noisebench.suite.loading import load_suites

CORES = os.cpu_count() or 1
CLASSES = 10
RESULTS = Path("results")
ROUNDS = 11


@contextmanager
def one_thread() -> Iterator[None]:
    """For torch's own operations, where the work is spread over the cores in another way."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def pictures(count: int, height: int, width: int, seed: int = 0) -> torch.Tensor:
    """Smooth colour with grain. White noise would slow the JPEG codec more than photographs do."""
    generator = torch.Generator().manual_seed(seed)
    coarse = torch.rand(count, 3, 8, 8, generator=generator)
    pixels = F.interpolate(coarse, (height, width), mode="bilinear").mul_(235)
    return pixels.add_(torch.rand(pixels.shape, generator=generator), alpha=20).byte()


def image_folder(name: str, train: int, test: int, height: int, width: int) -> str:
    """Thumbnails as PNG, and photos as JPEG of about ImageNet's weight."""
    suffix = "png" if height <= 64 else "jpg"

    def write(index: int) -> None:
        folder = Path(name, "train" if index < train else "test", str(index % CLASSES))
        folder.mkdir(parents=True, exist_ok=True)
        pixels = pictures(1, height, width, index)[0].permute(1, 2, 0).numpy()
        Image.fromarray(pixels).save(folder / f"{index}.{suffix}", quality=96, subsampling=0)

    if not Path(name).exists():
        with one_thread(), ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write, range(train + test)))
    return name


def thumbnails() -> str:
    return image_folder("thumbnails", 6000, 10_000, 32, 32)


def photos(train: int) -> str:
    return image_folder("photos", train, train // 4, 375, 500)


def write_suite(**keys: object) -> str:
    Path("bench.yaml").write_text(yaml.safe_dump({"methods": ["none"], "seeds": [0]} | keys))
    return "bench.yaml"


def resolved(device: torch.device, **keys: object) -> Resolved:
    request = Request(suite=write_suite(**keys), results=RESULTS, device=device.type)
    return resolve(load_suites(request.suite)[0], request)


def rates(seconds: float, warm_up: int, **work: Iterator[int]) -> dict[str, float]:
    """Units a second: the median of many short turns, since a shared machine's speed drifts.

    `warm_up` pieces start each turn untimed, to use up what a loader prepared between turns.
    """
    rounds = [
        {name: seconds_a_unit(each, seconds, warm_up) for name, each in work.items()}
        for _ in range(1 + ROUNDS)
    ]
    return {name: 1 / median(times[name] for times in rounds[1:]) for name in work}

"""python -m benchmarks [SECTION ...], from the root of a checkout."""

import contextlib
import io
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks import (
    corruptions,
    gate,
    loading,
    scale_results,
    scale_workflow,
    scoring,
    setting,
    suites,
    training,
)
from noisebench.process import tune_process
from noisebench.training.devices import open_devices

DEVICE = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
ON_GPU = DEVICE.type == "cuda"
# The model for photos, its batch size, and how many photos to make.
LARGE, LARGE_BATCH, PHOTOS = ("resnet50", 128, 4096) if ON_GPU else ("resnet18", 16, 240)


def beside(work: str, peer: str, ours: float, theirs: float, unit: str = "images/s") -> str:
    """For rates, so that above 1 is in our favour."""
    return f"{work:<36}{ours:>10,.1f} {unit:<9} {peer:<26}{theirs:>10,.1f}{ours / theirs:>8.2f}x"


def bench_training() -> Iterator[str]:
    for work, model, data, batch_size in [
        (f"Training {LARGE}, JPEGs, 224 px", LARGE, setting.photos(PHOTOS), LARGE_BATCH),
        ("Training small_resnet, 32 px", "small_resnet", setting.thumbnails(), 128),
    ]:
        rates = training.measure(DEVICE, model, data, batch_size)
        yield beside(work, "tensors in memory", rates["ours"], rates["limit"])
        yield beside("", "plain loop", rates["ours"], rates["plain"])
        if mixed := rates.get("mixed"):
            yield beside("  with `precision: mixed`", "the default precision", mixed, rates["ours"])
    rates = training.measure_batches(DEVICE)
    yield beside("Augmented batches, 32 px", "DataLoader", rates["ours"], rates["plain"])


def bench_loading() -> Iterator[str]:
    rates = loading.measure(setting.photos(PHOTOS))
    yield beside("ResNet-50's loader, a core", "ImageFolder", rates["ours"], rates["plain"])
    yield beside("", "decoding alone", rates["ours"], rates["decoding"])


def bench_corruptions() -> Iterator[str]:
    for size, images in [(224, 8), (32, 256)]:
        with setting.one_thread():  # both sides spread over cores by running a process on each
            ours, theirs = corruptions.measure(size, DEVICE, images * (16 if ON_GPU else 1))
        yield beside(
            f"15 x 5 corruptions, {size} px, a core", "imagecorruptions-imaug", 1 / ours, 1 / theirs
        )


def bench_scoring() -> Iterator[str]:
    for model, data, images in [
        (LARGE, setting.photos(PHOTOS), 1000 if ON_GPU else 60),
        ("small_resnet", setting.thumbnails(), 10_000),
        ("small_resnet", setting.thumbnails(), 1000),
    ]:
        rates = scoring.measure(DEVICE, model, data, images)
        work = f"Scoring {model}, {images:,} a set"
        yield beside(work, "bare forward passes", rates["ours"], rates["bare"])


def bench_gate() -> Iterator[str]:
    gch, multiplication = gate.measure(DEVICE)
    yield beside(
        "gch, forward and backward", "one multiplication", gch * 1e6, multiplication * 1e6, "µs"
    )


def bench_study() -> Iterator[str]:
    an_hour = {name: 3600 / seconds for name, seconds in scoring.measure_study(DEVICE).items()}
    ours, unit = an_hour["ours"], "studies/h"
    yield beside("10 checkpoints x 75 conditions", "plain script", ours, an_hour["plain"], unit)
    yield beside("", "its forward passes alone", ours, an_hour["forward"], unit)


def bench_suites() -> Iterator[str]:
    """These are times, so that lower is better."""
    yield beside("Two tiny runs, to the table", "import torch", *suites.measure_tiny(), "CPU s")
    yield beside("50 small runs", "their steps in one process", *suites.measure_many(), "CPU s")


def bench_scale() -> Iterator[str]:
    from benchmarks import scale_dashboard

    logging.disable(logging.WARNING)  # Streamlit's, about running without a server

    for images in (10_000, 100_000) if sys.platform == "linux" else ():
        yield f"Evaluating {images:,} images: {scale_workflow.measure_evaluation(images):.0f} MB"
    for runs in (100, 1000):
        seconds, peak = scale_workflow.measure_planning(runs)
        yield f"Planning {runs:,} runs: {seconds:.1f} s, {peak:.0f} MB"
        store = Path(f"store_{runs}")
        scale_results.build_store(store, runs)
        for step, (seconds, peak) in scale_results.measure(store).items():
            yield f"{step} of {runs:,} runs: {seconds:.1f} s, {peak:.0f} MB"
        yield f"Slowest dashboard filter at {runs:,} runs: {scale_dashboard.measure(store):.2f} s"


SECTIONS = {
    "training": bench_training,
    "loading": bench_loading,
    "corruptions": bench_corruptions,
    "scoring": bench_scoring,
    "gate": bench_gate,
    "study": bench_study,
    "suites": bench_suites,
    "scale": bench_scale,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - SECTIONS.keys():
        sys.exit(f"unknown section '{unknown.pop()}'. Choose from: {', '.join(SECTIONS)}.")
    tune_process()  # for the peers too
    os.environ.pop("NOISEBENCH_CACHE", None)
    hardware = torch.cuda.get_device_name() if ON_GPU else "CPU"
    print(f"{hardware}, {setting.CORES} cores, torch {torch.__version__}")
    screen = sys.stdout
    with (
        open_devices(DEVICE.type),  # a job's choice of kernels
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),  # the jobs' logs
    ):
        for name in names or SECTIONS:
            for line in SECTIONS[name]():
                print(line, file=screen, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

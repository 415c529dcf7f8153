"""Calling a method's code: with random numbers of its own, and with its own errors told apart."""

import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from noisebench.hashing import derive_seed
from noisebench.models.injection import Applier
from noisebench.noise import Noise
from noisebench.seeding import global_generators, seed_everything

# A missing file or library is no part of an id, so fixing it must be enough for another try.
MACHINE_TYPES = (OSError, ImportError, MemoryError, torch.OutOfMemoryError, torch.AcceleratorError)
# PyTorch reports all of these as a plain RuntimeError.
MACHINE_ERRORS = re.compile(
    r"CUDA|HIP error|(?i:cublas|cudnn|cusolver|cusparse|cufft|curand|nccl|nvml|magma|mkl|gloo"
    r"|out of memory|not enough memory|allocat|bad_alloc|shared memory|no space left)"
    r"|DataLoader|Pin memory thread|start new thread|could not (create|execute) a primitive$"
    r"|Too many open files|Resource temporarily unavailable"
)
# Autograd's complaints about a graph, which the backward pass is the first to notice.
GRAPH_ERRORS = re.compile(
    r"modified by an inplace operation|through the graph a second time|does not require grad"
    r"|returned an (invalid gradient|incorrect number)|derivative for .* not implemented"
)


class MethodFailed(Exception):
    """A method's own code raised, or broke the contract."""


def is_the_machines_fault(error: BaseException) -> bool:
    """Return whether the error, or one that led to it, may come from the machine or a signal."""
    if isinstance(error, SystemExit):
        return isinstance(error.code, int) and error.code > 128
    if isinstance(error, MACHINE_TYPES):
        return True
    if isinstance(error, RuntimeError) and MACHINE_ERRORS.search(str(error)):
        return True
    cause = error.__cause__ or error.__context__
    return cause is not None and is_the_machines_fault(cause)


def backward(loss: torch.Tensor, noises: Sequence[Noise]) -> None:
    """Call `loss.backward`, and blame a method only for a broken graph or for its own code."""
    try:
        loss.backward()
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        modules = {frame.f_globals.get("__name__") for frame, _ in frames}
        is_own = GRAPH_ERRORS.search(str(error)) or modules & {type(n).__module__ for n in noises}
        if noises and is_own and not is_the_machines_fault(error):
            raise MethodFailed(f"{type(error).__name__}: {error}") from error
        raise


@contextmanager
def method_code(seed: int, device: torch.device) -> Iterator[None]:
    """Run a method's code on a random stream of its own, which leaves the backbone's as it is."""
    states = [(generator, generator.get_state()) for generator in global_generators(device)]
    seed_everything(seed, device)
    try:
        yield
    except (Exception, SystemExit) as error:
        if is_the_machines_fault(error) or isinstance(error, MethodFailed):
            raise
        raise MethodFailed(f"{type(error).__name__}: {error}") from error
    finally:
        for generator, state in states:
            generator.set_state(state)


def seed_of(noise: Noise, purpose: str, *seed: object) -> int:
    return derive_seed(purpose, noise.site_index, *seed, *noise._placement.stream)


def _is_drawn(noise: Noise, *seed: object) -> bool:
    """All sites of `a|b|c` get the same seed, and so agree on the one that acts."""
    placement = noise._placement
    return not placement.alternatives or placement.draw(
        derive_seed("site", *seed, *placement.stream)
    )


def _call(noise: Noise, features: torch.Tensor, *seed: object) -> torch.Tensor:
    with method_code(seed_of(noise, "noise", *seed), features.device):
        noisy = noise(features)
    if not isinstance(noisy, torch.Tensor) or noisy.shape != features.shape:
        found = tuple(noisy.shape) if isinstance(noisy, torch.Tensor) else type(noisy).__name__
        raise MethodFailed(f"perturb was given the shape {tuple(features.shape)}, and gave {found}")
    return noisy.to(features.dtype)


def per_batch(*seed: object, labelled: int = 0) -> Applier:
    """Apply a method to the whole batch, or to its first `labelled` images and the others."""

    def apply(noise: Noise, features: torch.Tensor) -> torch.Tensor:
        if not _is_drawn(noise, *seed):
            return features
        if labelled in (0, len(features)) or noise._placement.on_weights:
            return _call(noise, features, *seed)
        # The labelled part goes last, since the method's `loss` is about what it saw last.
        unlabelled = _call(noise, features[labelled:], *seed, "unlabelled")
        return torch.cat([_call(noise, features[:labelled], *seed), unlabelled])

    return apply


def per_sample(*seed: object, sample_ids: Sequence[int]) -> Applier:
    """Apply a method to each image by itself, seeded by its id. All images share the weights."""

    def apply(noise: Noise, features: torch.Tensor) -> torch.Tensor:
        if noise._placement.on_weights:
            return per_batch(*seed)(noise, features)
        images = zip(features.split(1), sample_ids, strict=True)
        return torch.cat([per_batch(*seed, sample_id)(noise, image) for image, sample_id in images])

    return apply

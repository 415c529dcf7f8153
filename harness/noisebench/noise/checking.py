"""The conformance tests that `noisebench check` runs on a method."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from noisebench.errors import UserError
from noisebench.noise.measuring import SEEDS, Probe, activations, call
from noisebench.noise.method import Method, find_method, load_method
from noisebench.seeding import seed_everything
from noisebench.sources.plugins import PLUGINS
from noisebench.sources.reading import read_source

USUAL = (8, 16, 7, 7)


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Literal["ok", "FAILED", "skipped"]
    detail: str = ""
    remedy: str = ""


class _Broken(Exception):
    """A rule of the contract does not hold."""


class _Skipped(Exception):
    """A rule cannot be tested on this method."""


def methods_to_check(target: str) -> list[Method]:
    """Return the methods of a file, or the one with this name."""
    if target.isidentifier():
        return [find_method(target)]
    if found := Method.defined_by(code := read_source(Path(target))):
        return [method for method in found if method.file == code.root / code.entry] or found
    raise UserError(f'{target}: registers no method. Put @register("name") above its class.')


def check_method(probe: Probe) -> list[Outcome]:
    outcomes = []
    for name, rule, remedy in RULES:
        try:
            with _explained(probe):
                rule(probe)
            outcomes.append(Outcome(name, "ok"))
        except _Skipped as reason:
            outcomes.append(Outcome(name, "skipped", str(reason)))
        except (_Broken, UserError) as fault:
            outcomes.append(Outcome(name, "FAILED", str(fault), remedy))
            if len(outcomes) == 1:  # every other rule would repeat this fault
                break
    return outcomes


@contextmanager
def _explained(probe: Probe) -> Iterator[None]:
    """Turn an exception in a plugin into a message with its file and line."""
    try:
        yield
    except (_Broken, _Skipped):
        raise
    except Exception as error:
        if probe.method.code is None:
            raise
        raise probe.method.code.blame(error) from error


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise _Broken(otherwise)


def _require_alike(output: object, features: Tensor) -> None:
    if not isinstance(output, Tensor):
        raise _Broken(f"perturb returned {type(output).__name__}, not a tensor.")
    for part in ("shape", "dtype", "device"):
        given, returned = getattr(features, part), getattr(output, part)
        _require(given == returned, f"The {part} went from {given} to {returned}.")


def _keeps_shape(
    probe: Probe,
    shapes: tuple[tuple[int, ...], ...] = (USUAL,),
    dtype: torch.dtype = torch.float32,
    layout: torch.memory_format = torch.contiguous_format,
    testing: bool = False,
) -> None:
    for shape in shapes:
        features = activations(*shape).to(dtype, memory_format=layout)
        noise = probe.build(features).train(not testing)
        noise.active = "both"
        with torch.autocast("cpu", enabled=dtype == torch.bfloat16), torch.no_grad():
            for seed in SEEDS:
                _require_alike(output := call(noise, features, seed), features)
                _require(output.isfinite().all(), f"NaN or infinity for a shape of {shape}.")


def _keeps_device(probe: Probe) -> None:
    # Tensors on the meta device hold no values, but refuse to mix with the CPU's as a GPU's do.
    features = activations(*USUAL).to("cuda" if torch.cuda.is_available() else "meta")
    try:
        noise = probe.build(features)
        for seed in SEEDS:
            _require_alike(call(noise, features, seed), features)
    except (RuntimeError, TypeError) as error:
        if features.is_cuda or re.search("(same|expected) device", str(error)):
            raise
        raise _Skipped("It needs tensors with values, so only a GPU can test this.") from None


def _does_not_modify_input(probe: Probe) -> None:
    features = activations(*USUAL)
    noise = probe.build(features)
    for _ in SEEDS:
        noise(given := features.clone())
        _require(torch.equal(given, features), "perturb wrote to its input.")


def _has_finite_gradients(probe: Probe) -> None:
    inputs = {
        "ordinary": activations(*USUAL),
        "negative": activations(*USUAL) - 1,
        "all-zero": torch.zeros(USUAL),
    }
    for kind, features in inputs.items():
        noise = probe.build(features)
        for seed in SEEDS:
            output = call(noise, features.requires_grad_(), seed)
            _require(output.isfinite().all(), f"NaN or infinity for {kind} features.")
            if output.requires_grad:
                output.backward(activations(*output.shape, seed=1))
            _require(features.grad is not None, "No gradient reaches the layers before it.")
            for tensor in (features, *noise.parameters()):
                finite = tensor.grad is None or tensor.grad.isfinite().all()
                _require(finite, f"NaN or infinity in the gradient for {kind} features.")


def _is_identity_at_zero(probe: Probe) -> None:
    # `forward` skips `perturb` at exactly 0, so a strength next to 0 is what tests `perturb`.
    features = activations(*USUAL)
    for strength in (0, 1e-12):
        noise = probe.build(features, strength)
        for seed in SEEDS:
            unchanged = torch.allclose(call(noise, features, seed), features, atol=1e-4)
            _require(unchanged, f"The features change at strength {strength:g}.")


def _changes_features(probe: Probe) -> None:
    if probe.strength == 0:
        raise _Skipped("Its strength is 0.")
    features = activations(*USUAL)
    noise = probe.build(features)
    changed = any(not torch.equal(call(noise, features, seed), features) for seed in range(256))
    if not changed and noise.overrides("loss", "training_loss"):
        raise _Skipped("It acts through the loss alone.")
    _require(changed, "The output was the input in each of 256 calls.")


def _is_repeatable(probe: Probe) -> None:
    features = activations(*USUAL)
    first, second = probe.build(features), probe.build(features)
    for seed in SEEDS:
        same = torch.equal(call(first, features, seed), call(second, features, seed))
        _require(same, "One seed gave two different outputs.")


def _makes_parameters_early(probe: Probe) -> None:
    features = activations(*USUAL)
    noise = probe.build(features)
    before = dict(noise.named_parameters())
    for seed in SEEDS:
        call(noise, features, seed)
    late = [name for name, value in noise.named_parameters() if before.get(name) is not value]
    _require(not late, f"The optimiser would never see {', '.join(late)}.")


def _has_usable_loss(probe: Probe) -> None:
    features = activations(*USUAL).requires_grad_()
    for labels in _both_kinds_of_labels():
        noise = probe.build(features)
        for seed in SEEDS:
            logits = call(noise, features, seed).mean((2, 3))
            _require_loss(noise.loss(logits, labels, cross_entropy))


def _has_usable_training_loss(probe: Probe) -> None:
    if not probe.method.noise.overrides("training_loss"):
        return
    batch, channels = USUAL[:2]
    images = activations(batch, 3, *USUAL[2:])
    for labels in _both_kinds_of_labels():
        noise = probe.build(activations(*USUAL))
        stem, pool = nn.Conv2d(3, channels, 1), nn.AdaptiveAvgPool2d(1)
        model = nn.Sequential(stem, noise, pool, nn.Flatten(), nn.Linear(channels, channels))
        weights = stem.weight.detach().clone()
        for seed in SEEDS:
            seed_everything(seed)
            loss = noise.training_loss(model, images.clone(), labels, cross_entropy)
            _require(stem.weight.grad is None, "It called `backward`. Use torch.autograd.grad.")
            _require(stem.weight.equal(weights), "It changed the weights. Use `call_with_weights`.")
            _require_loss(loss)
            _require(stem.weight.grad is not None, "No gradient reaches the model.")
            model.zero_grad()


def _both_kinds_of_labels() -> tuple[Tensor, Tensor]:
    indices = torch.arange(USUAL[0])
    return indices, 0.9 * torch.eye(USUAL[1])[indices] + 0.1 / USUAL[1]


def _require_loss(loss: Tensor) -> None:
    _require(isinstance(loss, Tensor) and loss.ndim == 0, "It is not a scalar tensor.")
    _require(loss.isfinite(), "It is NaN or infinite.")
    loss.backward()


def _runs_over_search_range(probe: Probe) -> None:
    method, features = probe.method, activations(*USUAL)
    _ = method.default_stage, method.search_stages  # only a model can say whether they exist
    changes = [{name: value} for name, values in method.search_options.items() for value in values]
    for strength, change in product(method.search_strengths or (), [{}, *changes]):
        noise = Probe(method, strength, probe.options | change).build(features)
        finite = all(call(noise, features, seed).isfinite().all() for seed in SEEDS)
        _require(
            finite, f"NaN or infinity at strength {strength:g} with {change or 'its options'}."
        )


def _runs_from_snapshot(probe: Probe) -> None:
    method, features = probe.method, activations(*USUAL)
    with tempfile.TemporaryDirectory() as store:
        method.snapshot(Path(store))
        copy = load_method(method.name, method.source, Path(store))
        call(Probe(copy, probe.strength, probe.options).build(features), features, 0)


def _has_own_name(probe: Probe) -> None:
    method = probe.method
    in_plugins = method.file.absolute().parent.resolve() == PLUGINS.resolve()
    for other in Method.discover()[0].get(method.name, []) if in_plugins else Method.built_in():
        same = (other.file.resolve(), other.line) == (method.file.resolve(), method.line)
        _require(
            same or other.gives_way or other.name != method.name,
            f"{other.file}, line {other.line} has it too.",
        )


RULES: list[tuple[str, Callable[[Probe], None], str]] = [
    (
        "keeps shape and dtype",
        _keeps_shape,
        "Return a finite tensor like `features`, which is (batch, channels, height, width).",
    ),
    (
        "bfloat16",
        partial(_keeps_shape, dtype=torch.bfloat16),
        "End with `.to(features.dtype)`, and call `.float()` before NumPy or an FFT.",
    ),
    (
        "channels-last",
        partial(_keeps_shape, layout=torch.channels_last),
        "Use `reshape` or `flatten` in place of `view`.",
    ),
    (
        "non-square maps",
        partial(_keeps_shape, shapes=((4, 3, 5, 9), (4, 8, 9, 5), (4, 8, 1, 3))),
        "Take channels, height and width from `features.shape`, each by itself.",
    ),
    (
        "tiny maps",
        partial(_keeps_shape, shapes=((4, 8, 1, 1), (4, 8, 2, 2))),
        "Clip windows to the map, and take variances with `correction=0`.",
    ),
    (
        "a batch of one",
        partial(_keeps_shape, shapes=((1, *USUAL[1:]),)),
        "Give `squeeze` a dimension, and do not assume a second sample.",
    ),
    (
        "active at test",
        partial(_keeps_shape, shapes=(USUAL, (1, *USUAL[1:])), testing=True),
        "At test there are no gradients, and images come one at a time.",
    ),
    (
        "keeps the device",
        _keeps_device,
        "Make tensors with `device=features.device`, or with `torch.randn_like(features)`.",
    ),
    (
        "leaves its input as it was",
        _does_not_modify_input,
        "Write `features * x`, not `features *= x`, or start from `features.clone()`.",
    ),
    (
        "finite output and gradients",
        _has_finite_gradients,
        "Add a small constant under roots, logarithms and divisions; do not detach the output.",
    ),
    ("identity at strength 0", _is_identity_at_zero, "Scale the whole change by `self.strength`."),
    ("changes the features", _changes_features, "Return the noisy tensor, not `features`."),
    (
        "repeatable from a seed",
        _is_repeatable,
        "Draw from the global generators of torch, random or numpy.random, not from your own.",
    ),
    ("parameters exist before training", _makes_parameters_early, "Create them in `setup`."),
    (
        "loss",
        _has_usable_loss,
        "Return a scalar made with `criterion`. `labels` may be indices or probabilities.",
    ),
    (
        "training_loss",
        _has_usable_training_loss,
        "Return a scalar made from `model(images)`. `labels` may be indices or probabilities.",
    ),
    (
        "runs over its search range",
        _runs_over_search_range,
        "Set `search_strengths`, `search_stages` and `search_options` to values that it accepts.",
    ),
    (
        "runs from its snapshot",
        _runs_from_snapshot,
        "A run has only this file and what it imports. Move other files' contents into those.",
    ),
    ("has a name of its own", _has_own_name, "Change the name in `@register`."),
]

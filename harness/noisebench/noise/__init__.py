"""Noise methods: the contract, the pieces to build one from, and finding one by name."""

from noisebench.noise.contract import Criterion, Noise, register
from noisebench.noise.energy import matched_sigma
from noisebench.noise.fields import (
    GaussianField,
    GreenKernel,
    Kernel,
    Spectrum,
    WhiteKernel,
    sample_gate,
    wick_gate,
)
from noisebench.noise.method import Method, create_noise, find_method, list_methods, load_method
from noisebench.noise.operators import (
    add,
    add_clipped,
    call_with_weights,
    multiply,
    normal,
    rms,
    square,
    statistics,
    uniform,
    with_statistics,
)

__all__ = [
    "Criterion",
    "GaussianField",
    "GreenKernel",
    "Kernel",
    "Method",
    "Noise",
    "Spectrum",
    "WhiteKernel",
    "add",
    "add_clipped",
    "call_with_weights",
    "create_noise",
    "find_method",
    "list_methods",
    "load_method",
    "matched_sigma",
    "multiply",
    "normal",
    "register",
    "rms",
    "sample_gate",
    "square",
    "statistics",
    "uniform",
    "wick_gate",
    "with_statistics",
]

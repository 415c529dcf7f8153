"""Noise methods: the contract, the pieces to build one from, and finding one by name."""

from noisebench.noise.contract import Criterion, Noise, register
from noisebench.noise.distributions import GaussianField, normal, sample_gate, uniform, wick_gate
from noisebench.noise.energy import matched_sigma
from noisebench.noise.kernels import GreenKernel, Kernel, Spectrum, WhiteKernel
from noisebench.noise.method import Method, create_noise, find_method, list_methods, load_method
from noisebench.noise.operators import add, multiply, rms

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
    "uniform",
    "wick_gate",
]

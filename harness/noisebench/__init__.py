"""A fair benchmark for noise injected into a network's features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noisebench import corruptions
    from noisebench.evaluation.trained import load_model
    from noisebench.models.injection import inject
    from noisebench.noise import Noise, create_noise, register
    from noisebench.results import metrics
    from noisebench.results.loading import load_results
    from noisebench.training.algorithms.base import Algorithm

__all__ = [
    "Algorithm",
    "Noise",
    "corruptions",
    "create_noise",
    "inject",
    "load_model",
    "load_results",
    "metrics",
    "register",
]

# Imported on first use, so that tables and the dashboard start without torch.
_ATTRIBUTES = {
    "Algorithm": "noisebench.training.algorithms",
    "Noise": "noisebench.noise",
    "create_noise": "noisebench.noise",
    "register": "noisebench.noise",
    "inject": "noisebench.models.injection",
    "load_model": "noisebench.evaluation.trained",
    "load_results": "noisebench.results.loading",
}
_MODULES = {"corruptions": "noisebench.corruptions", "metrics": "noisebench.results.metrics"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _ATTRIBUTES:
        return getattr(import_module(_ATTRIBUTES[name]), name)
    raise AttributeError(f"module 'noisebench' has no attribute {name!r}")

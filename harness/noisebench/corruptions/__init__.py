"""The 15 corruptions of Hendrycks and Dietterich (2019), for batches of any size on any device."""

from noisebench.corruptions.batches import corrupt
from noisebench.versions import CORRUPTIONS as VERSION

__all__ = ["VERSION", "corrupt"]

"""Selection rules, paired statistics and verdicts. It imports nothing else of noisebench."""

from noisebench.comparison.looks import looks_for

__all__ = ["looks_for"]

"""Made-up paired differences through the comparison rule.

`python -m tests.results.simulation` prints the error rates and the power of docs/scoring.md.
"""

import numpy as np

from noisebench.comparison import looks_for
from noisebench.comparison.looks import next_look
from noisebench.comparison.verdicts import Rule

# Each has mean 0 and deviation 1.
TAILS = {
    "normal": lambda generator, shape: generator.standard_normal(shape),
    "heavy": lambda generator, shape: generator.standard_t(3, shape) / np.sqrt(3),
    "skewed": lambda generator, shape: (generator.gamma(4, size=shape) - 4) / 2,
}


def draw(tails, families, methods, seeds, gain=0):
    """Differences in a metric where lower is better, independent between methods."""
    return TAILS[tails](np.random.default_rng(0), (families, methods, seeds)) - gain


def decide(differences, margin, looks=()):
    """The verdict and seed count at which each comparison stops: the first that is not unclear."""
    *_, methods, most = differences.shape
    rule = Rule(methods, margin, looks=looks)
    verdicts, used = (
        np.full(differences.shape[:-1], "unclear"),
        np.zeros(differences.shape[:-1], int),
    )
    seeds = looks[0] if looks else most
    while True:
        going = verdicts == "unclear"
        verdicts[going] = rule.verdict(rule.interval(differences[going][:, :seeds]))
        used[going] = seeds
        if seeds == (seeds := next_look(looks, seeds)):
            return verdicts, used


def false_verdicts(tails, methods, seeds, looks, families=20_000):
    """The shares of families with a false better or worse, and with a true gain ruled out. Each is
    taken at its worst: at no effect with a margin that stops nothing, and at a gain of the margin.
    """
    differences = draw(tails, families, methods, seeds)
    null, _ = decide(differences, 0, looks)
    at_margin, _ = decide(differences - 0.01, 0.01, looks)
    return (
        np.isin(null, ["better", "worse"]).any(1).mean(),
        np.isin(at_margin, ["no gain", "worse"]).any(1).mean(),
    )


def main():
    designs = {f"{n} seeds": (n, ()) for n in (3, 10)}
    designs |= {f"up_to: {n}": (n, looks_for(n)) for n in (10, 40)}
    for name, design in designs.items():
        for methods in (1, 20):
            rates = [false_verdicts(tails, methods, *design) for tails in TAILS]
            print(f"| {name} | {methods} |", *(f"{one:.1%}, {other:.1%} |" for one, other in rates))
    for name, (seeds, looks) in designs.items():
        for methods in (1, 6, 20):
            cells = []
            for gain, wanted in (
                (0.5, "better"),
                (1, "better"),
                (2, "better"),
                (3, "better"),
                (0, "no gain"),
            ):
                differences = draw("normal", 20_000 // methods, methods, seeds, gain)
                verdicts, used = decide(differences, gain or 1, looks)
                cells.append(
                    f"{(verdicts == wanted).mean():.0%}" + f" ({used.mean():.0f})" * bool(looks)
                )
            print(f"| {name} | {methods} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

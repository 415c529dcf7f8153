"""Made-up results with 25 methods, to look at: python -m tests.dashboard.crowd DIR"""

import sys
from dataclasses import replace
from pathlib import Path

from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from tests.synthetic import Entry, build_results

METHODS = (
    *("gch", "dropout", "dropblock", "gaussian_iid"),
    *("gaussian_correlated", "linear_transform", "salt_and_pepper", "linear_transform_optimal"),
    *("spatial_dropout", "gaussian_dropout", "stochastic_depth", "cutout"),
    *("pixel_noise", "patch_gaussian", "mixup", "cutmix"),
    *("manifold_mixup", "noisy_feature_mixup", "mixstyle", "dsu"),
    *("weight_noise", "dropconnect", "rdrop", "sam", "rescale"),
)
ODD = {
    "salt_and_pepper": {"skill": 0.2},
    "linear_transform_optimal": {"leak": 1.5},
    "dsu": {"outcomes": {1: "diverged"}},
    "sam": {"seconds": 2.1},
    "rdrop": {"seconds": 1.8},
}
DOMAINS = ("photo", "art", "cartoon", "sketch")
TWELVE_TASKS = [(source, target) for source in DOMAINS for target in DOMAINS if source != target]
IMAGENET_C = [(name, level, "released") for name in CORRUPTIONS for level in SEVERITIES]


def build_crowd(results):
    winners = [Entry()] + [
        Entry(
            name,
            0.3,
            **{"skill": 2.5 - place / 35, "seconds": 1 + place % 5 / 20} | ODD.get(name, {}),
        )
        for place, name in enumerate(METHODS)
    ]
    search = winners + [
        replace(each, strength=strength, stage=stage, skill=each.skill - loss)
        for each in winners[1:]
        for strength, stage, loss in ((0.1, "late", 0.2), (1, "mid", 0.3))
    ]
    corruptions = [(name, level, "generated") for name in ("fog", "snow") for level in (1, 3, 5)]
    options = {"seeds": (0, 1, 2, 3), "images": 1000, "ood_tests": ["textures"]}
    build_results(results, winners, name="crowd", search=search, corruptions=corruptions, **options)
    sweep = [Entry(), Entry("gch", 4, skill=0.2)]
    sweep += [Entry("gch", n, stage, skill=2 + n) for n in (0.1, 0.3) for stage in ("mid", "late")]
    build_results(results, sweep, name="imagenet", seeds=(0, 1), corruptions=IMAGENET_C, mce=True)
    entries = [
        Entry(method, algorithm=algorithm, skill=skill + gain)
        for algorithm, skill in (("source_only", 1.0), ("bnm", 2.0))
        for method, gain in (("none", 0), ("gch", 0.2), ("linear_transform_optimal", -0.1))
    ]
    build_results(results, entries, name="twelve_tasks", seeds=(0, 1), tasks=TWELVE_TASKS)


if __name__ == "__main__":
    build_crowd(Path(sys.argv[1]))

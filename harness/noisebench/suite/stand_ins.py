"""Stand-ins for data that is not on this machine, so that a suite can be expanded without it.

Two stand-ins have one fingerprint where the real splits would, so shared runs are counted once.
"""

from collections.abc import Sequence

from noisebench import versions
from noisebench.hashing import digest
from noisebench.suite.cards import Inputs
from noisebench.suite.manifest import HELD_OUT, Manifest, Subset, held_out, imagenet_ids
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Dataset, Domain, Split

UNKNOWN_COUNT = 1_000_000


def stand_in(*identity: object, n: int = UNKNOWN_COUNT, side: int | None = None) -> Split:
    name = digest("stand-in", identity)
    return Split(
        pack="",
        n=n,
        fingerprint=digest(name, name),
        images_fingerprint=name,
        labels_fingerprint=name,
        thumbnail=(side, side) if side else None,
    )


def stand_in_dataset(manifest: Manifest, suite: Suite) -> Dataset:
    subset, side = suite.subset or Subset(), manifest.thumbnail_side
    # Without the names, assume that they suit the starting weights.
    as_published = manifest.mask_logits or not suite.recipe.trains
    guessed = imagenet_ids() if as_published else ("a", "b")
    classes = manifest.classes or tuple(suite.classes or guessed)

    groups = [] if manifest.domains else list(manifest.counts or ("train", "test"))
    drawn, kept_classes = subset.with_held_out(groups), len(classes[:: subset.class_step])

    def parts(group: str, lacking: list[str]) -> dict[str, Split]:
        n, most = manifest.counts.get(group, UNKNOWN_COUNT), drawn.per_class.get(group)
        if manifest.classes:
            n = min(n, (most or n) * len(classes))
            n = n * kept_classes // len(classes)
        identity = (manifest.name, group, subset.class_step, n if manifest.classes else most)
        sizes = {"whole": n, group: n}
        for part in lacking:
            stated = subset.per_class.get(part, 0) * kept_classes
            sizes[part] = min(stated or sizes[group] // HELD_OUT[part], sizes[group] - 1)
            sizes[group] -= sizes[part]
        return {part: stand_in(identity, part, n=size, side=side) for part, size in sizes.items()}

    domains: dict[str, Domain] = {}
    splits: dict[str, Split] = {}
    for name in sorted(manifest.domains or ()):
        own = parts(name, ["validation"])
        domains[name] = Domain(whole=own["whole"], train=own[name], validation=own["validation"])
    for name in groups:
        splits |= parts(name, held_out(groups) if name == "train" else [])
        del splits["whole"]
    return Dataset(
        version=versions.DATA,
        name=manifest.name,
        classes=classes,
        splits=splits,
        domains=domains,
        validation_from_train="validation" not in groups,
        thumbnail_side=side,
        **manifest.model_dump(include={"flip", "mask_logits", "score"}),
    )


def with_stand_ins(inputs: Inputs, suite: Suite, is_released: bool) -> Inputs:
    """Return exactly the suite's further test sets and released corruptions, known or not."""

    def exactly(known: dict[str, Split], listed: Sequence[str]) -> dict[str, Split]:
        kept = dict(list(known.items())[: len(listed)])
        return kept | {name: stand_in(name) for name in listed[len(kept) :]}

    wanted = suite.corruptions.conditions if is_released else []
    return Inputs(
        inputs.dataset,
        exactly(inputs.extra_tests, suite.extra_tests),
        {key: inputs.released.get(key) or stand_in(key) for key in wanted},
        exactly(inputs.ood_tests, suite.ood_tests),
    )

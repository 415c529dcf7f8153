"""What a suite resolves to once its data, model and methods are known.

Specs are stored with the results and travel in submissions, so they hold no absolute path.
"""

from functools import cached_property
from typing import Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    JsonValue,
)

from noisebench import versions
from noisebench.hashing import digest
from noisebench.suite.recipe import Recipe

Active = Literal["train", "test", "both"]
Checkpoint = Literal["best", "last"]
Batching = Literal["alone", "shuffled", "class_sorted"]
Options = dict[str, JsonValue]
RowName = tuple[str, str]  # a leaderboard row's algorithm and label

BASELINE = "none"
PLAIN_ALGORITHM = "source_only"
SMALL_RESNET = "small_resnet"
# Ours, which are made for thumbnails. Any other name is timm's or a file's.
OWN_MODELS = (SMALL_RESNET, "cifar_fast", "cifar_resnet18", "cifar_resnet20", "wrn_28_10")
MAX_THUMBNAIL = 64  # the longest side at which a pack holds pixels
# With fewer, chance would pick the checkpoint, the temperature and the setting.
MIN_VALIDATION_IMAGES = 50


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Split(Spec):
    """A prepared pack. A row's number is its `sample_id`; rows are sorted by a hash of their
    pixels, which is a fixed shuffle that neither names nor labels can influence."""

    pack: str  # relative to the cache folder
    n: int
    fingerprint: str  # of pixels and labels
    images_fingerprint: str  # of pixels alone
    labels_fingerprint: str  # hashing.digest of the list of labels, in row order
    thumbnail: tuple[int, int] | None  # (height, width) of every image, if the pack holds pixels
    label_noise: float = 0.0  # the share of the pack's labels that are read as another class

    def with_label_noise(self, share: float) -> "Split":
        labels = digest(self.labels_fingerprint, "label_noise", share)
        fingerprint = digest(self.images_fingerprint, labels)
        update = {"label_noise": share, "labels_fingerprint": labels, "fingerprint": fingerprint}
        return self.model_copy(update=update)

    def holds_same_data(self, other: "Split") -> bool:
        """Where a pack lies in the cache differs between machines."""
        return self.model_copy(update={"pack": other.pack}) == other


class Domain(Spec):
    whole: Split  # as a target
    train: Split  # as a source, less its validation part
    validation: Split


class Overlap(Spec):
    """Images of one split that have an exact copy in another."""

    split: str  # validation, test, a further test set or a domain
    other: str
    images: int


class Dataset(Spec):
    version: int = 1  # versions.DATA: how subsets and our own splits were drawn
    name: str
    classes: tuple[str, ...]
    label_order: tuple[str, ...] = ()  # the classes by the source's integer labels, if it has any
    splits: dict[str, Split] = {}  # those of train, validation and test that exist
    domains: dict[str, Domain] = {}
    validation_from_train: bool = False
    thumbnail_side: int | None = None  # the short side of the training images, if they are small
    complete: bool = False  # all of a published set, with the counts that its manifest gives
    flip: bool = True  # a mirrored image keeps its class
    mask_logits: bool = False  # published ImageNet weights choose among these classes only
    score: Literal["top1", "mean_class_accuracy"] = "top1"
    overlaps: tuple[Overlap, ...] = ()


class Preprocessing(Spec):
    """From an upright RGB image to the model's input, at test time."""

    size: int
    crop: float  # the part of the short side that is kept
    squash: bool  # resize both sides, and so ignore the aspect ratio
    border: bool = False  # resize the long side, and fill the rest with the mean colour
    interpolation: Literal["bilinear", "bicubic"]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class ModelSpec(Spec):
    name: str  # one of OWN_MODELS, a timm name, or file.py:factory
    source: str | None = None  # id of the snapshot of a user's file
    pretrained: bool = False
    weights: str | None = None  # SHA-256 of the starting weights
    weights_key: str | None = None  # which of that file's state dicts
    sites: dict[str, str] = {}
    classes: int  # outputs of the network
    # The output of the starting weights that stands for each class of the data.
    class_logits: tuple[int, ...] | None = None
    mask_logits: bool = False
    preprocessing: Preprocessing


class NoiseSpec(Spec):
    method: str
    source: str  # a built-in method's version, or the id of a plugin's snapshot
    options: Options  # all of them, defaults included
    strength: float
    stage: str
    sites: dict[str, str] = {}  # those of the suite's `sites` that the stage names


class _WithNoise(Spec):
    noise: NoiseSpec | None
    combined: tuple[NoiseSpec, ...] = ()  # further methods, which act together with `noise`

    @property
    def noises(self) -> tuple[NoiseSpec, ...]:
        return (self.noise, *self.combined) if self.noise else ()


class RunSpec(_WithNoise):
    """All that decides the trained weights."""

    version: int
    model: ModelSpec
    recipe: Recipe  # with every default filled in
    seed: int
    algorithm: str = PLAIN_ALGORITHM
    algorithm_version: int | str = 1  # a built-in algorithm's number, or a plugin's snapshot id
    algorithm_options: Options = {}
    train: Split | None
    validation: Split | None  # picks the best checkpoint; None ranks the last
    unlabelled: Split | None = None

    @cached_property
    def run_id(self) -> str:
        # The recipe counts by what it changes, so that a new key with a default discards nothing.
        settings = self.model_dump(
            mode="json", exclude={"train", "validation", "unlabelled"}, exclude_defaults=True
        )
        recipe = settings["recipe"]
        recipe.pop("normalize", None)  # it counts in the model's preprocessing
        # Format 1 knew these two rules, and `validation` tells them apart.
        if recipe.get("checkpoint") in ("nll", "last"):
            del recipe["checkpoint"]
        return digest(
            settings,
            self.train and self.train.fingerprint,
            self.validation and self.validation.fingerprint,
            self.unlabelled and self.unlabelled.images_fingerprint,
        )


class EvalSpec(_WithNoise):
    """All that decides predictions, given the weights and a test set. Its noise acts at test."""

    version: int
    run_id: str
    test_samples: int
    batch_size: int
    validation: str | None  # fingerprint of the split that sets the temperature
    test: str | None  # fingerprint of the clean test split; None while tuning
    members: tuple[str, ...] = ()  # of an ensemble: the ids of its runs besides `run_id`

    @cached_property
    def eval_id(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True))


class Condition(Spec):
    """One test set, corruption and severity."""

    split: str  # validation, test, or the name of a further test set
    corruption: str = "none"
    severity: int = 0
    origin: Literal["clean", "generated", "released", "ood"] = "clean"
    data: Split

    @cached_property
    def key(self) -> str:
        return digest(self.split, self.corruption, self.severity, self.data.fingerprint)


class CorruptionSpec(Spec):
    """How to make one corrupted test set."""

    clean: Split
    preprocessing: Preprocessing
    corruption: str
    severity: int
    version: int = versions.CORRUPTIONS

    @property
    def shape(self) -> tuple[int, int]:
        """Thumbnails are corrupted as they are; photos after their resize and crop."""
        return self.clean.thumbnail or (self.preprocessing.size, self.preprocessing.size)

    @property
    def pixels(self) -> int:
        return self.clean.n * self.shape[0] * self.shape[1]

    @property
    def stores_pixels(self) -> bool:
        return max(self.shape) <= MAX_THUMBNAIL

    @property
    def condition(self) -> Condition:
        unused = {"std"} if self.preprocessing.border else {"mean", "std", "border"}
        view = None if self.clean.thumbnail else self.preprocessing.model_dump(exclude=unused)
        how = (self.version, self.corruption, self.severity, view)
        fingerprint = digest(self.clean.fingerprint, how)
        data = Split(
            pack=f"corrupted/{fingerprint}.arrow",
            n=self.clean.n,
            fingerprint=fingerprint,
            images_fingerprint=digest(self.clean.images_fingerprint, how),
            labels_fingerprint=self.clean.labels_fingerprint,
            thumbnail=self.shape if self.stores_pixels else None,
        )
        return Condition(
            split="test",
            corruption=self.corruption,
            severity=self.severity,
            origin="generated",
            data=data,
        )

"""Manifests: what a data set is, and where its files come from."""

import os
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal, Self

from pydantic import PositiveInt, StringConstraints, model_validator

from noisebench.errors import UserError, suggest
from noisebench.locations import MANIFESTS, cache_folder
from noisebench.suite.documents import Strict, validate
from noisebench.suite.yaml_files import read_yaml

HELD_OUT = {"test": 5, "validation": 10}  # one image in so many, where the source has no such split
HUB_PREFIX = "hf:"
WORDNET_ID = re.compile(r"n\d{8}")
_HUB_ID = r"^\w[\w.-]*/\w[\w.-]*$"
FileName = Annotated[str, StringConstraints(pattern=r"^[^./\\][^/\\]*$")]
Url = Annotated[str, StringConstraints(pattern=r"^https?://")]
Md5 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{32}$", to_lower=True)]
Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{64}$", to_lower=True)]


class Subset(Strict):
    """A part of a data set. The class list and the labels stay whole."""

    per_class: dict[str, PositiveInt] = {}  # by split or domain: a draw of N from each class
    class_step: PositiveInt = 1  # keep the images of every k-th class

    def with_held_out(self, groups: Collection[str]) -> "Subset":
        """Return what to draw from a source with these splits: `train` also supplies the others."""
        if "train" not in self.per_class:
            return self
        further = sum(self.per_class.get(split, 0) for split in held_out(groups))
        per_class = self.per_class | {"train": self.per_class["train"] + further}
        return self.model_copy(update={"per_class": per_class})


def held_out(groups: Collection[str]) -> list[str]:
    """Return the splits that are cut from `train`, since the source lacks them."""
    return [split for split in HELD_OUT if "train" in groups and split not in groups]


class File(Strict):
    """One published file. Size and checksums are given only where they are published."""

    name: FileName
    url: Url | None = None
    mirrors: tuple[Url, ...] = ()  # tried in turn where `url` fails
    bytes: PositiveInt | None = None
    md5: Md5 | None = None
    sha256: Sha256 | None = None


class Manifest(Strict):
    name: FileName
    description: str = ""
    credit: str = ""
    licence: str = ""

    # The data is at `path`, or on the hub, or is downloaded, or the user is told how to get it.
    path: Path | None = None
    hub: Annotated[str, StringConstraints(pattern=_HUB_ID)] | None = None
    revision: str | None = None  # of the hub repository
    files: tuple[File, ...] = ()
    other_files: tuple[File, ...] = ()  # never downloaded, but checked in a user's copy
    instructions: str | None = None
    prepared_bytes: PositiveInt | None = None  # about what preparing adds to the cache

    classes: tuple[str, ...] | None = None  # in the order of the source's integer labels
    label_column: str | None = None  # of its CSV files
    domains: tuple[str, ...] | None = None
    counts: dict[str, PositiveInt] = {}  # by split or domain, before anything is held out
    thumbnail_side: PositiveInt | None = None  # for `plan`, before the data is here
    corruptions: str | None = None  # the manifest of this set's released corruptions
    corrupted: bool = False  # this is such a set; `counts.test` is the size of one condition
    flip: bool = True
    mask_logits: bool = False
    score: Literal["top1", "mean_class_accuracy"] = "top1"

    @property
    def downloadable(self) -> bool:
        return self.hub is not None or bool(self.files and all(file.url for file in self.files))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.path or self.downloadable or self.instructions):
            raise ValueError(
                "it does not say where the data is. Add `path`, `hub`, `instructions`, "
                "or `files` with a `url` each."
            )
        if self.hub and (self.path or self.files):
            raise ValueError("`hub` cannot stand beside `path` or `files`. Keep one.")
        for key, names in (
            ("classes", self.classes or ()),
            ("files", [file.name for file in self.files]),
        ):
            if len(set(names)) < len(names):
                raise ValueError(f"`{key}` gives one name twice.")
        return self


def spelling(name: str) -> str:
    """Equal for `Real World`, `Real_World` and `realworld`."""
    return re.sub(r"[\s_/-]+", "", name.casefold())


def shipped_manifests() -> dict[str, Path]:
    files = [*MANIFESTS.glob("*.yaml"), *MANIFESTS.glob("embedded/*.yaml")]
    return {file.stem: file for file in sorted(files)}


def shipped_manifest(name: str) -> Manifest:
    return read_manifest(shipped_manifests()[name])


def read_manifest(file: Path) -> Manifest:
    """Relative paths start at the manifest. `classes` may name a file of one class a line."""
    document = read_yaml(file)
    if document.get("name") is None:
        document["name"] = file.stem
    if isinstance(listed := document.get("classes"), str):
        try:
            lines = (file.parent / listed).read_text(encoding="utf-8-sig").splitlines()
        except (OSError, UnicodeError):
            raise UserError(
                f"{file}: classes: cannot read '{listed}'. Give a list, or a UTF-8 file with one "
                "class a line."
            ) from None
        document["classes"] = [line.strip() for line in lines if line.strip()]
    manifest = validate(Manifest, document, file)
    located: dict[str, object] = {}
    if manifest.path:
        located["path"] = locate(str(manifest.path), file.parent)
    if manifest.corruptions and manifest.corruptions not in shipped_manifests():
        located["corruptions"] = str(locate(manifest.corruptions, file.parent))
    return manifest.model_copy(update=located)


@cache
def imagenet_ids() -> tuple[str, ...]:
    """The 1,000 WordNet ids, sorted: the order of published ImageNet logits."""
    return tuple((MANIFESTS / "imagenet_classes.txt").read_text(encoding="utf-8").split())


def recorded_copy(name: str) -> Path | None:
    """The user's own copy of a data set, as `noisebench data fetch NAME --from` recorded it."""
    record = location_file(name)
    return Path(record.read_text(encoding="utf-8").rstrip("\r\n")) if record.is_file() else None


def location_file(name: str) -> Path:
    return cache_folder() / "locations" / name


def find_manifest(reference: str, base: Path) -> Manifest:
    """A shipped manifest's name, a manifest file, hf:OWNER/NAME, or a folder or archive."""
    if reference.startswith(HUB_PREFIX):
        repository, _, revision = reference.removeprefix(HUB_PREFIX).partition("@")
        if not re.match(_HUB_ID, repository):
            raise UserError(f"'{reference}' is not a hub data set. Write hf:OWNER/NAME.")
        # With its owner in the name, it cannot be taken for the shipped set of the same name.
        return Manifest(
            name=repository.replace("/", "_"), hub=repository, revision=revision or None
        )

    path = locate(reference, base)
    shipped = shipped_manifests()
    if reference in shipped:
        if path.exists() and recorded_copy(reference) != path:
            raise UserError(
                f"'{reference}' is both a shipped data set and {path}. Write './{reference}' for "
                f"your own data. If it is a copy of the shipped set, run `noisebench data fetch "
                f"{reference} --from` with its path."
            )
        return read_manifest(shipped[reference])
    if not reference.strip() or not path.exists():
        beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        known = beside if "/" in reference else [*shipped, *beside]
        hint = suggest(path.name, known) if known else "Check the folder's name."
        raise UserError(f"'{reference}' is no shipped data set, and {path} does not exist. {hint}")
    if path.is_file() and path.suffix.lower() in {".yaml", ".yml"}:
        return read_manifest(path)
    # The name as typed, since a link's target may be named by a hash.
    given = PureWindowsPath(reference).name.lstrip(".") or path.name.lstrip(".") or "data"
    name = given if path.is_dir() else Path(given).stem.removesuffix(".tar")
    return Manifest(name=name, path=path)


def locate(reference: str, base: Path) -> Path:
    """A suite written on Windows separates folders by backslashes."""
    return (base / os.path.expanduser(reference.replace("\\", "/"))).resolve()  # noqa: PTH111

"""A suite's model, with the defaults that suit its data filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.hashing import digest, file_sha256
from noisebench.locations import cache_folder
from noisebench.models import published
from noisebench.sources.reading import read_source
from noisebench.sources.source import Source
from noisebench.suite.classes import check_one_class_order, outputs_of
from noisebench.suite.defaults import preprocessing_for
from noisebench.suite.loading import SuiteFile
from noisebench.suite.schema import MethodEntry, Suite
from noisebench.suite.specs import Dataset, ModelSpec


@dataclass(frozen=True)
class ModelChoice:
    spec: ModelSpec
    code: Source | None
    weights_file: Path | None
    has_seen_training_data: bool
    checkpoints: dict[str, list[ModelSpec]]  # by the label of their row
    files: dict[str | None, Path]  # of the starting weights and the checkpoints, by SHA-256


def check_model(file: SuiteFile) -> None:
    """What can be known of the model without data or downloads."""
    suite, code = file.suite, file.model_file
    if suite.model.endswith(".py"):
        raise UserError(f"name the function that builds the model, as in `{suite.model}:build`.")
    if suite.pretrained and not suite.uses_timm:
        raise UserError(f"{suite.model} has no published weights. Name a timm model, or `weights`.")
    checkpoints = [name for entry in suite.derived for name in entry.checkpoints or ()]
    if suite.classes and not (suite.weights or checkpoints):
        raise UserError("`classes` gives the order of the outputs of `weights`. Add `weights`.")
    if suite.uses_timm:
        published.published_config(suite.model)
    weights = suite.weights and file.locate("weights", suite.weights)
    for path in (code, weights, *(file.locate("methods", name) for name in checkpoints)):
        if path and not path.is_file():
            raise UserError(f"{path} does not exist. Paths start at the suite file.")


def refuse_guesses(suite: Suite, dataset: Dataset | None = None) -> None:
    """A user's weights do not say how they were trained, whatever their architecture.

    This is no part of the schema, since suites that were run without it must still verify.
    """
    given = [(e.checkpoints[0], e.normalize, e.classes) for e in suite.derived if e.checkpoints]
    given += [(suite.weights, None, None)] if suite.weights else []
    # An architecture that we know has a usual normalisation, and training adapts the weights to it.
    adapted = suite.weights if suite.recipe.trains and not suite.model_file else None
    for name, normalize, classes in given:
        if not (normalize or suite.recipe.normalize or name == adapted):
            raise UserError(
                f"{name} does not say how its training images were normalised. Add "
                "`normalize: imagenet` (the default of noisebench, except for timm's models) or "
                "`normalize: {mean: [r, g, b], std: [r, g, b]}` "
                + ("to the recipe." if name == suite.weights else "beside `checkpoints`.")
            )
        if dataset and not (classes or suite.classes):
            check_one_class_order(dataset)


def choose_model(
    file: SuiteFile,
    dataset: Dataset,
    weights_id: str | None = None,
    checkpoint_ids: Mapping[tuple[str, int], str | None] = {},
) -> ModelChoice:
    """With `weights_id`, the starting weights need not be on this machine. `checkpoint_ids`, by
    label and seed, stand for the checkpoints that are not."""
    suite = file.suite
    code = read_source(file.model_file) if file.model_file else None
    weights = file.locate("weights", suite.weights) if suite.weights else None
    config = published.published_config(suite.model) if suite.uses_timm else None
    classes, outputs, class_logits = len(dataset.classes), None, None
    if suite.pretrained:
        weights = published.cached_weights(suite.model)
        if not (weights or weights_id):
            raise UserError(f"the weights of {suite.model} are not in Hugging Face's cache.")
        outputs = published.published_outputs(suite.model, dataset.classes)
    as_published = suite.pretrained and not suite.recipe.trains
    if as_published:
        if not outputs:
            raise UserError(
                f"the published head of {suite.model} does not know these classes. Name the class "
                "folders by WordNet id (such as n01440764), or train it with `epochs` above 0."
            )
        classes, class_logits = published.published_config(suite.model).num_classes, outputs
    elif suite.weights:
        classes, class_logits = _outputs(dataset, suite.classes)
    spec = ModelSpec(
        name=file.model_name,
        source=code.id if code else None,
        pretrained=suite.pretrained,
        weights=weights_id or (_remembered_sha256(weights) if weights else None),
        weights_key=suite.weights_key if suite.weights else None,
        sites=suite.sites,
        classes=classes,
        class_logits=class_logits,
        mask_logits=as_published and dataset.mask_logits,
        preprocessing=preprocessing_for(suite, dataset, config),
    )
    files = {spec.weights: weights} if weights else {}
    checkpoints: dict[str, list[ModelSpec]] = {}
    for entry in suite.derived:
        for seed, name in zip(suite.seed_list, entry.checkpoints or (), strict=False):
            path, row = file.locate("methods", name), checkpoints.setdefault(entry.row, [])
            known = checkpoint_ids.get((entry.row, seed)) or name
            sha256 = _remembered_sha256(path) if path.is_file() else known
            if sha256 in (each.weights for each in row):
                raise UserError(f"'{entry.row}' lists {name} twice, which would pass for evidence.")
            row.append(_with_checkpoint(spec, sha256, entry, suite, dataset))
            files[sha256] = path
    has_seen = bool(outputs or checkpoints) or not suite.recipe.trains
    return ModelChoice(spec, code, weights, has_seen, checkpoints, files)


def _outputs(dataset: Dataset, listed: list[str] | None) -> tuple[int, tuple[int, ...] | None]:
    """Return how many outputs a user's weights have, and which one stands for each class."""
    if listed and tuple(listed) != dataset.classes:
        return len(listed), outputs_of(dataset.classes, listed)
    return len(dataset.classes), None


def _with_checkpoint(
    model: ModelSpec, sha256: str, entry: MethodEntry, suite: Suite, dataset: Dataset
) -> ModelSpec:
    classes, class_logits = _outputs(dataset, entry.classes or suite.classes)
    normalize = entry.normalize.model_dump() if entry.normalize else {}
    return ModelSpec(
        name=model.name,
        source=model.source,
        weights=sha256,
        weights_key=entry.weights_key,
        classes=classes,
        class_logits=class_logits,
        preprocessing=model.preprocessing.model_copy(update=normalize),
    )


def _remembered_sha256(path: Path) -> str:
    stat = path.stat()
    # `cp -p` and `rsync` keep the time of modification, but nothing keeps the time of change.
    stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = cache_folder() / "checksums" / digest(str(path.resolve()), stamp)
    if not note.exists():
        write_text(note, file_sha256(path))
    return note.read_text()

"""A benchmark's record against its suite: data, model and recipe here, and the rest in turn."""

from collections.abc import Sequence
from contextlib import suppress

from noisebench.errors import UserError
from noisebench.hashing import file_sha256
from noisebench.sources.reading import read_source
from noisebench.submissions.conditions import Data, check_conditions
from noisebench.submissions.findings import Findings
from noisebench.submissions.structure import check_methods
from noisebench.submissions.tried import check_tried
from noisebench.suite.classes import outputs_of
from noisebench.suite.defaults import preprocessing_for, thumbnail_side, with_defaults
from noisebench.suite.loading import SuiteFile
from noisebench.suite.manifest import Manifest
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Benchmark, Dataset
from noisebench.suite.tasks import checkpoint_rule

# A machine's own business. They are reported, and not compared.
FREE_RECIPE_KEYS = ("precision", "devices")
# These say nothing about which images there are.
FREE_DATA_KEYS = ("pack", "version", "overlaps", "thumbnail_side", "label_order")


def check_against_suite(
    benchmark: Benchmark,
    about: Sequence[str],
    file: SuiteFile,
    data: Data | None,
    findings: Findings,
) -> None:
    manifest = None
    with suppress(UserError):  # a path that does not exist here
        manifest = file.manifest()
    check_methods(benchmark, findings)
    _check_dataset(benchmark.dataset, file.suite, manifest, data, findings)
    _check_model(benchmark, file, findings)
    recipe = with_defaults(file.suite.recipe, benchmark.model, benchmark.dataset)
    rule = checkpoint_rule(file.suite, benchmark.ranked_checkpoint == "best", benchmark.version)
    recipe = recipe.model_copy(update={"checkpoint": rule})
    findings.compare("recipe", "its recipe", benchmark.recipe, recipe, ignoring=FREE_RECIPE_KEYS)
    check_conditions(benchmark, file.suite, manifest, data, findings)
    check_tried(benchmark, about, file.suite, findings)


def _check_dataset(
    dataset: Dataset, suite: Suite, manifest: Manifest | None, data: Data | None, findings: Findings
) -> None:
    if data:
        findings.compare(
            "data", "its data", dataset, data.dataset, "the copy here", ignoring=FREE_DATA_KEYS
        )
        return
    if not manifest:
        return
    stated = manifest.model_dump(include={"name", "flip"} | {"score"} & manifest.model_fields_set)
    findings.compare("data", "its data", dataset, dataset.model_copy(update=stated), "the manifest")
    groups = {name: domain.whole for name, domain in dataset.domains.items()}
    groups |= {name: split for name, split in dataset.splits.items() if name == "test"}
    for name, split in groups.items():
        if not suite.subset and (published := manifest.counts.get(name, split.n)) != split.n:
            findings.fault("data", f"{name} has {split.n:,} of the {published:,} published images.")


def _check_model(benchmark: Benchmark, file: SuiteFile, findings: Findings) -> None:
    suite, model, dataset = file.suite, benchmark.model, benchmark.dataset
    wanted: dict[str, object] = {
        "name": file.model_name,
        "source": read_source(file.model_file).id if file.model_file else None,
        "pretrained": suite.pretrained,
        "sites": suite.sites,
        "preprocessing": preprocessing_for(suite, dataset),
    }
    if suite.uses_timm:
        settled = {"squash", "border"} if "squash" in suite.recipe.model_fields_set else set()
        settled |= {"size"} if suite.recipe.image_size else set()
        settled |= {"crop"} if suite.recipe.test_crop or thumbnail_side(dataset) else set()
        own = preprocessing_for(suite, dataset).model_dump(include=settled)
        wanted["preprocessing"] = model.preprocessing.model_copy(update=own)

    if not (suite.pretrained or suite.weights):
        wanted["weights"] = None
    elif not model.weights:
        findings.fault("model", "it has no starting weights, and the suite gives some.")
    elif suite.weights and (weights := file.locate("weights", suite.weights)).is_file():
        wanted["weights"] = file_sha256(weights)
    elif suite.weights:
        findings.unchecked.append(f"the starting weights: {suite.weights} is not here.")

    if suite.pretrained and not suite.recipe.trains:
        wanted["mask_logits"] = dataset.mask_logits
    else:
        wanted |= {"classes": len(dataset.classes), "class_logits": None, "mask_logits": False}
        if suite.classes and tuple(suite.classes) != dataset.classes:
            order = outputs_of(dataset.classes, suite.classes)
            wanted |= {"classes": len(suite.classes), "class_logits": order}
    findings.compare("model", "its model", model, model.model_copy(update=wanted))

"""Preparing all the data that a suite names."""

from dataclasses import replace

from noisebench.data import prepare
from noisebench.data.copies import find_copy, require_copy
from noisebench.data.overlaps import find_overlaps
from noisebench.errors import UserError
from noisebench.suite.cards import Inputs
from noisebench.suite.loading import SuiteFile
from noisebench.suite.manifest import shipped_manifest, shipped_manifests
from noisebench.suite.schema import Corruptions
from noisebench.suite.specs import Split
from noisebench.suite.tasks import list_tasks


def prepare_inputs(file: SuiteFile, threads: int = 1) -> Inputs:
    """Prepare the data, or read it from the cache, and check it for copies across splits."""
    suite, main = file.suite, file.manifest()
    dataset = prepare.prepare(main, suite.subset, threads=threads)
    extra_tests: dict[str, Split] = {}
    ood_tests: dict[str, Split] = {}
    further = [(each, extra_tests, prepare.prepare_test_set) for each in file.extra_manifests()]
    further += [(each, ood_tests, prepare.prepare_ood_set) for each in file.ood_manifests()]
    for number, (manifest, prepared, prepare_set) in enumerate(further, start=2):
        taken = manifest.name in ("validation", "test", *extra_tests, *ood_tests)
        name = f"{manifest.name}_{number}" if taken else manifest.name
        prepared[name] = prepare_set(manifest, dataset.classes, threads=threads)
    shipped = main.name in shipped_manifests() and main == shipped_manifest(main.name)
    tasks = list_tasks(suite, list(dataset.domains))
    published = shipped and not require_copy(main).partial
    overlaps = find_overlaps(dataset, extra_tests, ood_tests, tasks, published=published)
    dataset = dataset.model_copy(update={"overlaps": overlaps})
    released = {}
    if corrupted := file.released_manifest():
        wanted = suite.corruptions.conditions
        released = prepare.prepare_released(
            corrupted, dataset.classes, wanted, subset=suite.subset, threads=threads
        )
    return Inputs(dataset, extra_tests, released, ood_tests)


def inputs_at_hand(file: SuiteFile, accepts_partial: bool = False) -> Inputs | None:
    """Without downloading. Further test sets and released corruptions come if all are here."""

    def is_here(part: SuiteFile) -> bool:
        try:
            copies = map(find_copy, part.manifests())
            return all(copy and (accepts_partial or not copy.partial) for copy in copies)
        except UserError:  # a path that does not exist on this machine
            return False

    alone = file.suite.model_copy(
        update={"extra_tests": [], "ood_tests": [], "corruptions": Corruptions(names=[])}
    )
    for part in (file, replace(file, suite=alone)):
        if is_here(part):
            return prepare_inputs(part)
    return None

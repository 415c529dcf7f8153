"""What can be checked and counted in a suite without its data."""

from dataclasses import dataclass
from itertools import product

from noisebench.hashing import digest
from noisebench.pipeline.model_choice import check_model, refuse_guesses
from noisebench.pipeline.settings import check_size, list_algorithms, list_settings
from noisebench.suite.loading import SuiteFile
from noisebench.suite.tasks import list_tasks
from noisebench.training.algorithms import find_algorithm


@dataclass(frozen=True)
class Outline:
    settings: int
    # A stand-in for each run's id, equal where suites share the run. None where it takes the
    # data to know the domains.
    runs: set[str] | None


def outline(file: SuiteFile) -> Outline:
    suite = file.suite
    with file.blamed():
        settings, algorithms = list_settings(suite), list_algorithms(suite)
        check_model(file)
        refuse_guesses(suite)
        manifest = file.manifest()
        if suite.adaptation and not manifest.domains:
            return Outline(len(settings), None)
        tasks = list_tasks(suite, list(manifest.domains or ()))
        check_size(len(settings) * len(algorithms) * len(tasks) * len(suite.seed_list))
    shared = suite.model_dump(include={"dataset", "subset", "model", "pretrained", "weights"})
    runs = set()
    for setting, algorithm, (source, target) in product(settings, algorithms, tasks):
        recipe = suite.recipe.changed(algorithm.recipe | setting.entry.recipe, "recipe")
        noise = setting.in_training(recipe.trains)
        sees_target = find_algorithm(algorithm.name).uses_target
        domains = (source, target if sees_target else None)
        learner = (recipe.model_dump(), algorithm.name, algorithm.options, domains)
        training = digest(shared, learner, noise and noise.model_dump())
        runs |= {f"{training}-{seed}" for seed in suite.seed_list}
    return Outline(len(settings), runs)

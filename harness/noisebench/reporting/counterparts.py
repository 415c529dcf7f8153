"""Which benchmarks stand beside a paper's results. What was run decides, and not a name alone."""

from functools import cache

from noisebench.reporting.reported import load_reported
from noisebench.suite.benchmark import Benchmark
from noisebench.suite.loading import load_suites, shipped_suites
from noisebench.suite.schema import Suite
from noisebench.suite.specs import ModelSpec

# These say how a machine runs a recipe.
_FREE_KEYS = {"precision", "devices", "compile"}


@cache
def _paper_suites() -> dict[str, Suite]:
    names = {name for each in load_reported() for name in each.benchmarks}
    return {
        name: load_suites(str(path))[0].suite
        for name, path in shipped_suites().items()
        if name in names
    }


def stands_for(benchmark: Benchmark, name: str) -> bool:
    """Return whether a benchmark measures the papers' suite `name`. It needs that suite's data and
    model. Under a name of the user's own it must also keep most of what the suite's recipe sets,
    and no other such suite may be closer."""
    suites = _paper_suites()
    if name not in suites or benchmark.name in suites:
        return benchmark.name == name and not other_subject(benchmark, name)
    changes = {
        each: len(changed_keys(benchmark, each))
        for each in suites
        if not other_subject(benchmark, each)
    }
    most = len(suites[name].recipe.model_fields_set) / 2
    return (
        benchmark.recipe.trains
        and name in changes
        and most > changes[name] == min(changes.values())
    )


def other_subject(benchmark: Benchmark, name: str) -> str:
    """Say what a benchmark ran in place of the suite's data and model, if anything."""
    if not (suite := _paper_suites().get(name)):
        return ""
    model = benchmark.model
    ours = f"{model.name} {_start(model)} on {benchmark.dataset.name}"
    theirs = f"{suite.model} {_start(suite)} on {suite.dataset}"
    return "" if ours == theirs else f"{ours}, where the paper has {theirs}"


def _start(model: ModelSpec | Suite) -> str:
    return "pretrained" if model.pretrained else "from a file" if model.weights else "from scratch"


def changed_keys(benchmark: Benchmark, name: str) -> list[str]:
    """Return where its recipe differs from the suite's, as in `epochs 2 (not 40)`."""
    if not (suite := _paper_suites().get(name)):
        return []
    ours, theirs = benchmark.recipe.model_dump(), suite.recipe.model_dump()
    # What a suite leaves open is filled in from its data and model.
    changed = [
        f"{key} {ours[key]} (not {value})"
        for key, value in theirs.items()
        if key not in _FREE_KEYS and value is not None and ours[key] != value
    ]
    noise = benchmark.label_noise
    return [*changed, *([f"label_noise {noise:g}"] if noise else [])]

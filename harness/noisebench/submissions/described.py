"""Cards for expanding a submission's suite. Only built-in code is imported: the card of a plugin,
or of an earlier version of a method, is made from what the submission says about it."""

from dataclasses import dataclass, field

from noisebench import versions
from noisebench.errors import UserError
from noisebench.noise import Method
from noisebench.submissions.findings import Findings
from noisebench.submissions.run_records import Records
from noisebench.suite.benchmark import Benchmark, SearchRange
from noisebench.suite.cards import AlgorithmInfo, MethodInfo
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Options
from noisebench.training.algorithms import AlgorithmPlugin


@dataclass(frozen=True)
class _Plugin:
    description: str = ""
    source: str = ""
    builtin: bool = False
    defaults: Options = field(default_factory=dict)
    default_strength: float = 0.0
    default_stage: str = "late"
    uses_target: bool = True

    @property
    def version(self) -> str:
        return self.source

    def resolve_options(self, given: Options) -> Options:
        return self.defaults | given

    def changed_options(self, resolved: Options) -> Options:
        defaults = self.defaults.items()
        return {name: value for name, value in resolved.items() if (name, value) not in defaults}


def describe_methods(
    benchmark: Benchmark, suite: Suite, records: Records, findings: Findings
) -> dict[str, MethodInfo]:
    """Return those of the suite and of the benchmark. A plugin may not pass for a built-in one."""
    built_in = {method.name: method for method in Method.built_in()}
    methods: dict[str, MethodInfo] = {
        name: built_in.get(name, _Plugin()) for name in suite.method_names
    }
    for name, card in benchmark.methods.items():
        current = versions.METHODS.get(name, 0)
        if card.builtin and not current:
            findings.fault("source", f"'{name}' is not built in, and comes without its source.")
        elif not card.builtin and name in versions.RESERVED_METHODS:
            findings.fault("source", f"the plugin '{name}' has a built-in method's name.")
        elif card.builtin and card.source not in [f"v{each + 1}" for each in range(current)]:
            findings.fault("source", f"this noisebench knows no version {card.source} of '{name}'.")
        elif card.builtin and card.source != f"v{current}":
            findings.notes.append(f"'{name}' was at {card.source}, and is now at v{current}.")
        is_current = card.builtin and card.source == f"v{current}"
        methods[name] = built_in[name] if is_current else _describe(name, benchmark, suite, records)
    return methods


def _describe(name: str, benchmark: Benchmark, suite: Suite, records: Records) -> _Plugin:
    """Infer a method's defaults from its trials, which list only the options that differ."""
    trials = [p for trial in benchmark.all_trials for p in trial.parts if p.method == name]
    entries = [part for entry in suite.entries for part in entry.parts if part.name == name]
    changed = [option for trial in trials for option in trial.options.items()]
    given = [option for entry in entries for option in entry.options.items()]
    for noise in reversed(records.noises):
        given += noise.options.items() if noise.method == name else ()
    listed = {strength for entry in entries for strength in entry.strengths or ()}
    stages = {stage for entry in entries for stage in entry.stages or ()}
    card = benchmark.methods[name]
    return _Plugin(
        card.description,
        card.source,
        card.builtin,
        defaults=dict(option for option in given if option not in changed),
        default_strength=min((trial.strength for trial in trials), key=listed.__contains__),
        default_stage=min((trial.stage for trial in trials), key=stages.__contains__),
    )


def describe_search_ranges(benchmark: Benchmark, findings: Findings) -> dict[str, SearchRange]:
    """Return the ranges that were searched. A built-in method's must be its own."""
    built_in = {method.name: method.search_range for method in Method.built_in()}
    ranges: dict[str, SearchRange] = {}
    for name, card in benchmark.methods.items():
        if not (searched := card.searched):
            raise UserError(f"it does not say over what range '{name}' was searched.")
        ranges[name] = searched
        if card.source == f"v{versions.METHODS.get(name)}":
            own = built_in[name]
            stages = tuple(stage for stage in own.stages if stage in searched.stages)
            findings.compare(
                "settings", name, searched, own.model_copy(update={"stages": stages}), "its class"
            )
            if dropped := [stage for stage in own.stages if stage not in stages]:
                findings.notes.append(f"'{name}' was not searched at {', '.join(dropped)}.")
    return ranges


def describe_algorithms(
    benchmark: Benchmark, suite: Suite, records: Records, findings: Findings
) -> dict[str, AlgorithmInfo]:
    built_in = {algorithm.name: algorithm for algorithm in AlgorithmPlugin.built_in()}
    algorithms: dict[str, AlgorithmInfo] = {}
    for name in suite.algorithms:
        card = benchmark.algorithms.get(name)
        if bool(card) == (name in built_in):
            findings.fault("source", f"the algorithm '{name}' must be built in or have a source.")
        run = next((r.spec for r in records.runs.values() if r.spec.algorithm == name), None)
        algorithms[name] = built_in.get(name) or _Plugin(
            source=card.source if card else "",
            defaults=run.algorithm_options if run else {},
            uses_target=not run or bool(run.unlabelled),
        )
    return algorithms

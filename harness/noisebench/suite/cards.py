"""All that expanding a suite needs to know about its data, model, methods and machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from noisebench import versions
from noisebench.suite.benchmark import Benchmark, SearchRange, Trial
from noisebench.suite.specs import Dataset, ModelSpec, Options, RowName, Split


@dataclass(frozen=True)
class Inputs:
    dataset: Dataset
    extra_tests: dict[str, Split] = field(default_factory=dict)
    released: dict[tuple[str, int], Split] = field(default_factory=dict)
    ood_tests: dict[str, Split] = field(default_factory=dict)  # their labels are all 0


class MethodInfo(Protocol):
    """A method that is loaded, or one that a bundle describes. It has a MethodCard's fields."""

    @property
    def source(self) -> str: ...
    @property
    def default_strength(self) -> float: ...
    @property
    def default_stage(self) -> str: ...
    def resolve_options(self, given: Options) -> Options: ...
    def changed_options(self, resolved: Options) -> Options: ...


class AlgorithmInfo(Protocol):
    @property
    def version(self) -> int | str: ...
    @property
    def uses_target(self) -> bool: ...
    def resolve_options(self, given: Options) -> Options: ...


class Evidence(Protocol):
    """What finished runs decide. Both answers leave out the rows that wait for runs."""

    def winners(self, benchmark: Benchmark) -> dict[RowName, Trial]:
        """Return a trial of each row's best setting on validation data, in its search if any."""

    def seeds_wanted(self, benchmark: Benchmark) -> dict[RowName, int]: ...


@dataclass(frozen=True)
class Cards:
    inputs: Inputs
    model: ModelSpec
    # The starting weights may have been trained on this data, so no part of it can validate them.
    has_seen_training_data: bool
    methods: Mapping[str, MethodInfo]
    algorithms: Mapping[str, AlgorithmInfo]
    precision: Callable[[str], str]  # from the one that a recipe asks for to the machine's
    devices: int | None = None  # replaces the recipe's
    search_ranges: Mapping[str, SearchRange] = field(default_factory=dict)  # under `tune`
    comparisons: int = 0  # those of the whole suite, where a submission holds a part of it
    checkpoints: Mapping[str, Sequence[ModelSpec]] = field(default_factory=dict)  # by label
    # Earlier ones are for bundles that were made with them.
    version: int = versions.SUITES
    corruptions_version: int = versions.CORRUPTIONS

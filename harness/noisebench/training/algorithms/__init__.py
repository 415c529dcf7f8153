"""Adaptation algorithms: the contract, the pieces to build one from, and finding one by name."""

import json
from collections.abc import Mapping
from importlib import import_module

from torch import nn

from noisebench.sources.plugins import Plugin
from noisebench.suite.documents import validate
from noisebench.suite.specs import Options
from noisebench.training.algorithms.base import Algorithm, Problem

ALGORITHMS = ("source_only", "dann", "cdan", "minent", "bnm", "safn", "shot", "tvt")
for _name in ALGORITHMS:
    import_module(f"{__name__}.{_name}")


class AlgorithmPlugin(Plugin[Algorithm]):
    """A registered algorithm, as the harness handles it: its options and its instances."""

    noun, base, package = "algorithm", Algorithm, __name__

    @property
    def uses_target(self) -> bool:
        return any(phase.target for phase in self.definition.phases)

    def _built_in_version(self) -> int:
        return self.definition.version

    def resolve_options(self, given: Mapping[str, object]) -> Options:
        """Return all options as JSON values, with defaults filled in."""
        options = validate(self.definition.Options, dict(given), f"the options of '{self.name}'")
        return options.model_dump(mode="json")

    def describe_options(self) -> str:
        return ", ".join(
            f"{name} (required)"
            if option.is_required()
            else f"{name}={json.dumps(option.get_default(call_default_factory=True), default=str)}"
            for name, option in self.definition.Options.model_fields.items()
        )

    def create(self, backbone: nn.Module, problem: Problem, options: Options) -> Algorithm:
        with self.explained():
            parsed = self.definition.Options.model_validate(options)
            return self.definition(backbone, problem, parsed)


find_algorithm, load_algorithm = AlgorithmPlugin.find, AlgorithmPlugin.load

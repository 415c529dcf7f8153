"""The metrics' `provenance` column: all that must be equal for two runs of one seed to round alike.

It reads like `device CPU ...; precision float32; threads 4; torch ...`, and is empty in format 1.
"""

import re

from noisebench.results.runs import Provenance

_SEPARATOR = "; "


def describe(provenance: Provenance) -> str:
    facts = {
        f"{name} {value}"
        for setup in provenance.setups
        for name, value in (setup.versions | setup.model_dump(exclude={"versions"})).items()
        if name not in ("noisebench", "python", "pyarrow")
    }
    return _SEPARATOR.join(sorted(facts))


def facts(setup: str) -> set[str]:
    return set(setup.split(_SEPARATOR))


def ran_on_cpu(setup: str) -> bool:
    return "device CPU" in setup


def threads(setup: str) -> int | None:
    found = re.search(r"\bthreads (\d{1,4})\b", setup)
    return int(found[1]) if found else None


def precision(setup: str) -> str | None:
    found = re.search(r"\bprecision (float32|bfloat16)\b", setup)
    return found[1] if found else None

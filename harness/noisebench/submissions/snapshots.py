"""Submitted code, carried as text. Its files end in .txt, so that no tool imports or runs them."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from noisebench.errors import UserError
from noisebench.locations import snapshots_folder
from noisebench.sources.snapshots import INDEX, parse_snapshot, write_snapshot
from noisebench.sources.source import Source
from noisebench.submissions.findings import Findings
from noisebench.submissions.untrusted import MB, Untrusted, is_plain_path
from noisebench.suite.benchmark import Benchmark

# Only a file's own name has a dot, so that no file can stand where a folder must.
_MODULE_PATH = re.compile(r"([^./]{1,100}/){0,10}[^./][^/]{0,100}\.py")


def source_ids(benchmark: Benchmark) -> list[str]:
    """Of its plugins and its model file."""
    plugins = [card.source for card in benchmark.methods.values() if not card.builtin]
    plugins += [card.source for card in benchmark.algorithms.values()]
    model = [] if benchmark.model.source is None else [benchmark.model.source]
    return list(dict.fromkeys(plugins + model))


def write_sources(folder: Path, sources: Iterable[Source]) -> None:
    for source in sources:
        write_snapshot(snapshots_folder(folder), source, ".txt")


def read_sources(files: Untrusted, benchmark: Benchmark, findings: Findings) -> list[Source]:
    sources = []
    for claimed in source_ids(benchmark):
        with findings.catching("source"):
            sources.append(_read_source(files, claimed))
    return sources


def _read_source(files: Untrusted, claimed: str) -> Source:
    home = snapshots_folder(Path()) / claimed

    def read(path: str) -> str:
        if not (is_plain_path(path) and _MODULE_PATH.fullmatch(path)):
            raise UserError(f"{home}: '{path}' is not the relative path of a Python file.")
        # Git on Windows checks text out with other line endings.
        return files.read(f"{home}/{path}.txt", MB).decode().replace("\r\n", "\n")

    try:
        source = parse_snapshot(home, files.read(f"{home}/{INDEX}", MB), read)
    except (UnicodeError, ValidationError):
        raise UserError(f"{home}: its index is damaged, or a file is not UTF-8 text.") from None
    if source.id != claimed:
        raise UserError(
            f"the text of {source.entry} has the id {source.id}, and the runs were made with "
            f"{claimed}: this is not the code that was run."
        )
    return source

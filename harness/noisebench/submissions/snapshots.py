"""Submitted code, carried as text. Its files end in .txt, so that no tool imports or runs them."""

import re
from collections.abc import Iterable
from pathlib import Path

from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.locations import snapshots_folder
from noisebench.results.stores import write_record
from noisebench.sources.snapshots import INDEX
from noisebench.sources.source import Source
from noisebench.submissions.findings import Findings
from noisebench.submissions.untrusted import MB, Untrusted, is_plain_path
from noisebench.suite.specs import Benchmark, Spec

# Only a file's own name has a dot, so that no file can stand where a folder must.
_MODULE_PATH = re.compile(r"([^./]{1,100}/){0,10}[^./][^/]{0,100}\.py")


class _Index(Spec):
    entry: str
    files: tuple[str, ...]
    alias: str | None


def source_ids(benchmark: Benchmark) -> list[str]:
    """Of its plugins and its model file."""
    plugins = [card.source for card in benchmark.methods.values() if not card.builtin]
    plugins += [card.source for card in benchmark.algorithms.values()]
    model = [] if benchmark.model.source is None else [benchmark.model.source]
    return list(dict.fromkeys(plugins + model))


def write_sources(folder: Path, sources: Iterable[Source]) -> None:
    for source in sources:
        home = snapshots_folder(folder) / source.id
        index = _Index(entry=source.entry, files=tuple(sorted(source.texts)), alias=source.alias)
        write_record(home / INDEX, index)
        for path, text in source.texts.items():
            write_text(home / f"{path}.txt", text)


def read_sources(files: Untrusted, benchmark: Benchmark, findings: Findings) -> list[Source]:
    sources = []
    for claimed in source_ids(benchmark):
        with findings.catching("source"):
            sources.append(_read_source(files, claimed))
    return sources


def _read_source(files: Untrusted, claimed: str) -> Source:
    home = snapshots_folder(Path()) / claimed
    index = files.record(f"{home.as_posix()}/{INDEX}", _Index)
    texts = {}
    for path in dict.fromkeys([index.entry, *index.files]):
        if not (is_plain_path(path) and _MODULE_PATH.fullmatch(path)):
            raise UserError(f"{home}: '{path}' is not the relative path of a Python file.")
        try:
            text = files.read(f"{home.as_posix()}/{path}.txt", MB).decode()
        except UnicodeError:
            raise UserError(f"{home}/{path}.txt is not UTF-8 text.") from None
        texts[path] = text.replace("\r\n", "\n")  # as git checks it out on Windows
    source = Source(home, index.entry, texts, index.alias)
    if source.id != claimed:
        raise UserError(
            f"the text of {index.entry} has the id {source.id}, and the runs were made with "
            f"{claimed}: this is not the code that was run."
        )
    return source

"""What can be deleted from a results folder and from the cache."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from noisebench.errors import UserError
from noisebench.files import try_lock
from noisebench.locations import cache_folder
from noisebench.results.aggregate import BENCHMARK_FILE, read_benchmark
from noisebench.results.runs import RunFolder

ID = re.compile("[0-9a-f]{16}")


def _runs(results: Path) -> list[RunFolder]:
    names = sorted(path.name for path in results.glob("runs/*/"))
    return [RunFolder(results, name) for name in names if ID.fullmatch(name)]


def unused_runs(results: Path) -> list[Path]:
    """The folders and logs of runs that no benchmark names, in its trials or anywhere else."""
    used: set[str] = set()
    for file in results.glob(f"benchmarks/*/{BENCHMARK_FILE}"):
        read_benchmark(file.parent)  # a damaged one may have lost ids
        for record in file.parent.glob("*.json"):
            used.update(ID.findall(record.read_text(encoding="utf-8")))
    unused = [run for run in _runs(results) if run.run_id not in used]
    paths = (
        p for run in unused for p in (run.path, run.log_file("train"), run.log_file("evaluate"))
    )
    return [path for path in paths if path.exists()]


def weights(results: Path) -> list[Path]:
    """Those of runs that have been evaluated. The others still need theirs."""
    evaluated = (run.path for run in _runs(results) if any(run.path.glob("evaluations/*.json")))
    return [file for path in evaluated for file in path.glob("*.safetensors")]


def prepared_data() -> list[Path]:
    """By the names that we give, since the cache may be a folder that holds other things too."""
    found = (cache_folder().glob(f"{name}/[!.]*") for name in ("packs", "corrupted", "unpacked"))
    return [path for paths in found for path in paths if ID.search(path.name)]


def downloads() -> list[Path]:
    return [*cache_folder().glob(f"downloads/*-{'[0-9a-f]' * 8}/")]


def size_of(paths: Iterable[Path]) -> int:
    """In bytes, without what links lead to."""
    total = 0
    for path in paths:
        tree = [] if path.is_symlink() else os.walk(path)
        files = [Path(folder, name) for folder, _, names in tree for name in names]
        total += sum(file.lstat().st_size for file in files or [path])
    return total


def delete(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        # Half a folder must never pass for a whole one.
        doomed = path.with_name(".deleted")
        shutil.rmtree(doomed, ignore_errors=True)  # left by a kill
        shutil.rmtree(path.rename(doomed))


@contextmanager
def no_workflow_in(results: Path) -> Iterator[None]:
    """Holds the lock that workflow/support.py takes."""
    if not (file := results / ".workflow" / "lock").exists():
        yield
        return
    with file.open("w") as lock:
        if not try_lock(lock):
            raise UserError(f"a workflow is writing to {results}. Wait for it to end.")
        yield

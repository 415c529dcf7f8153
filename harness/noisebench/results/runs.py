"""One run's folder, and the records that say what in it is finished."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from noisebench.results.stores import read_record
from noisebench.suite.specs import Batching, Checkpoint, EvalSpec, RunSpec, Spec

Status = Literal["ok", "diverged", "failed"]
NO_TEMPERATURE = 1.0


class Setup(Spec):
    """What decides rounding: runs of one seed stay paired bit for bit only where it is equal."""

    versions: dict[str, str]
    device: str
    processes: int
    threads: int
    precision: str


class Provenance(Setup):
    commit: str | None
    image: str | None  # the container, if there was one
    finished: str  # ISO 8601, UTC
    seconds: float
    earlier: tuple[Setup, ...] = ()  # other setups, under which a part of the work was done

    @property
    def setups(self) -> tuple[Setup, ...]:
        """Every setup that had a part in the work. The last one finished it."""
        return *self.earlier, Setup(**self.model_dump(include=set(Setup.model_fields)))


class RunRecord(Spec):
    """Written last: a run is finished when this exists."""

    spec: RunSpec
    status: Status
    cause: str | None = None
    best_step: int | None = None  # None where the last checkpoint is the best, or the only one
    weights: dict[Checkpoint, str] = {}  # the SHA-256 of each file; empty in format 1
    provenance: Provenance


class Failure(Spec):
    """Why one condition has no predictions."""

    status: Literal["diverged", "failed"]
    cause: str


class EvalRecord(Spec):
    """Written after the predictions and scores that it lists."""

    spec: EvalSpec
    status: Status
    cause: str | None = None
    conditions: tuple[str, ...] = ()  # keys of the finished ones
    # By key, for further test sets and corruptions. They leave `status` and the others as they are.
    failures: dict[str, Failure] = {}
    temperatures: dict[Checkpoint, float] = {}  # NO_TEMPERATURE where the fit ran to a bound
    batch_dependent: bool | None = None
    injected_energy: float | None = None
    output_kl: float | None = None
    train_top1: float | None = None  # of the last checkpoint, without noise or augmentation
    provenance: Provenance


@dataclass(frozen=True)
class RunFolder:
    results: Path
    run_id: str

    @property
    def path(self) -> Path:
        return self.results / "runs" / self.run_id

    @property
    def record_file(self) -> Path:
        return self.path / "run.json"

    @property
    def curves_file(self) -> Path:
        return self.path / "curves.arrow"

    @property
    def resume_file(self) -> Path:
        return self.path / "resume.pt"

    def job_subject(self, eval_id: str = "") -> Path:
        """Return what the job that trains it, or that makes this evaluation, holds a lock on."""
        return self.path / eval_id if eval_id else self.record_file

    def log_file(self, step: Literal["train", "evaluate"]) -> Path:
        return self.results / "logs" / step / f"{self.run_id}.log"

    def weights_file(self, checkpoint: Checkpoint) -> Path:
        return self.path / f"{checkpoint}.safetensors"

    def predictions_file(
        self, eval_id: str, condition_key: str, checkpoint: Checkpoint, batching: Batching
    ) -> Path:
        return (
            self.path / "predictions" / eval_id / f"{condition_key}-{checkpoint}-{batching}.arrow"
        )

    def evaluation_file(self, eval_id: str) -> Path:
        return self.path / "evaluations" / f"{eval_id}.json"

    def scores_file(self, eval_id: str) -> Path:
        return self.path / "evaluations" / f"{eval_id}.arrow"

    def record(self) -> RunRecord | None:
        return read_record(self.record_file, RunRecord) if self.record_file.exists() else None

    def is_trained(self) -> bool:
        """Training has ended, and its weights, if it left any, have not been deleted."""
        record = self.record()
        if not record or record.status != "ok" or not record.spec.recipe.trains:
            return record is not None
        kept: list[Checkpoint] = ["last"] if record.best_step is None else ["last", "best"]
        return all(self.weights_file(checkpoint).exists() for checkpoint in kept)

    def evaluation(self, eval_id: str) -> EvalRecord | None:
        path = self.evaluation_file(eval_id)
        return read_record(path, EvalRecord) if path.exists() else None

"""Results folders of seeded, made-up predictions, written as the pipeline writes real ones."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.special import log_softmax, logsumexp

from noisebench.hashing import derive_seed, digest
from noisebench.results.aggregate import aggregate, write_benchmark
from noisebench.results.runs import EvalRecord, Failure, Provenance, RunFolder, RunRecord
from noisebench.results.scores import update_scores
from noisebench.results.stores import CURVES, PREDICTIONS, write_record, write_table
from noisebench.suite import specs
from noisebench.suite.benchmark import Benchmark, MethodCard, Task, Trial
from noisebench.suite.recipe import Recipe

CLASSES = ("ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen")
TUNING_SEED = 1000
PROVENANCE = Provenance(
    versions={"noisebench": "0.1.0"},
    commit=None,
    image=None,
    device="cpu",
    processes=1,
    threads=1,
    precision="float32",
    finished="2026-01-01T00:00:00Z",
    seconds=1.0,
)
MODEL = specs.ModelSpec(
    name="small_resnet",
    classes=len(CLASSES),
    preprocessing=specs.Preprocessing(
        size=32, crop=1, squash=False, interpolation="bilinear", mean=(0.5,) * 3, std=(0.25,) * 3
    ),
)


@dataclass(frozen=True)
class Entry:
    """One setting, and how its made-up network behaves."""

    method: str = "none"
    strength: float = 0.1
    stage: str = "late"
    label: str | None = None
    skill: float = 2.0  # added to the label's logit
    validation_skill: float | None = None  # where it differs from that on test data
    sharpness: float = 1.0  # multiplies the logits; the stored temperature undoes it
    leak: float = 0.0  # skill that class-sorted batches add, which makes it batch-dependent
    algorithm: str = specs.PLAIN_ALGORITHM
    options: dict = field(default_factory=dict)
    recipe_changes: dict = field(default_factory=dict)
    source: str = "1"
    # By seed or by (seed, target): diverged, failed or pending.
    outcomes: dict = field(default_factory=dict)
    cause: str = "the loss became NaN at step 7"
    fails_on: dict = field(default_factory=dict)  # by seed, a further test set or a corruption
    temperature: float | None = None  # by default, one that all but undoes `sharpness`
    threads: int = 1
    seconds: float = 1.0  # of training
    tuned: dict = field(default_factory=dict)
    seeds: int | None = None  # it has only so many of the benchmark's

    def trial(self, seed, source, target):
        noisy = self.method != "none"
        run_id = digest(
            [self.method, self.source, self.strength, self.stage, self.options],
            [self.recipe_changes, self.algorithm, bool(self.leak), seed, source, target],
            *self.tuned.values(),
        )
        return Trial(
            run_id=run_id,
            eval_id=digest(run_id),
            method=self.method,
            label=self.label or self.method,
            options=self.options,
            strength=self.strength if noisy else 0,
            stage=self.stage if noisy else "",
            active="both" if self.leak else "train",
            test_samples=1,
            recipe_changes=self.recipe_changes,
            tuned=self.tuned,
            seed=seed,
            algorithm=self.algorithm,
            source=source,
            target=target,
        )


def labels_for(images):
    return np.arange(images) % len(CLASSES)


def make_split(name, images):
    return specs.Split(
        pack=f"packs/{digest(name)}.arrow",
        n=images,
        fingerprint=digest(name, images),
        images_fingerprint=digest(name, images, "pixels"),
        labels_fingerprint=digest(labels_for(images).tolist()),
        thumbnail=None,
    )


def make_benchmark(
    entries,
    name="demo",
    seeds=(0, 1, 2),
    images=200,
    validation=True,
    corruptions=(),  # of (corruption, severity, origin)
    extra_tests=(),
    ood_tests=(),
    tasks=((None, None),),
    score="top1",
    mce=False,
    recipe=None,
    search=(),  # entries that are tuned on TUNING_SEED
    **fields,
):
    def conditions(source, target):
        clean = [*(["validation"] if validation else []), "test", *extra_tests]
        for split in clean:
            domain = source if split == "validation" else target
            yield specs.Condition(split=split, data=make_split([split, domain], images))
        for name in ood_tests:
            yield specs.Condition(split=name, origin="ood", data=make_split([name, "ood"], images))
        for corruption, severity, origin in corruptions:
            data = make_split([corruption, severity, origin], images)
            yield specs.Condition(
                split="test", corruption=corruption, severity=severity, origin=origin, data=data
            )

    adapts = tasks[0][0] is not None
    return Benchmark(
        name=name,
        description="Made-up predictions.",
        dataset=specs.Dataset(
            name="animals",
            classes=CLASSES,
            splits={} if adapts else {"test": make_split(["test", None], images)},
            score=score,
        ),
        model=MODEL,
        recipe=recipe or Recipe(),
        seeds=seeds,
        ranked_checkpoint="best" if validation and not adapts else "last",
        mce=mce,
        methods={
            each.method: MethodCard(description="Made up.", source=each.source, builtin=True)
            for each in (*entries, *search)
        },
        tasks=[
            Task(source=source, target=target, conditions=conditions(source, target))
            for source, target in tasks
        ],
        trials=[
            each.trial(seed, *task)
            for each in entries
            for task in tasks
            for seed in seeds[: each.seeds]
        ],
        search=[each.trial(TUNING_SEED, *task) for each in search for task in tasks],
        **fields,
    )


def make_logits(entry, seed, condition, checkpoint="best", batching="alone"):
    """An image is about as hard for every method, and so is a seed."""

    def noise(*stream):
        generator = np.random.default_rng(derive_seed(condition.key, *stream))
        return generator.standard_normal((condition.data.n, len(CLASSES)))

    skill = entry.skill
    if condition.split == "validation" and entry.validation_skill is not None:
        skill = entry.validation_skill
    skill += {"alone": 0, "shuffled": -entry.leak / 4, "class_sorted": entry.leak}[batching]
    skill *= 1 - 0.12 * condition.severity - 0.03 * (checkpoint == "last")
    skill *= condition.origin != "ood"
    own = noise(seed, entry.method, entry.strength, entry.stage, entry.algorithm)
    logits = 0.9 * noise() + 0.4 * noise(seed) + 0.15 * own
    logits[np.arange(len(logits)), labels_for(len(logits))] += skill
    return 2 * entry.sharpness * logits


def predictions_table(logits, condition, checkpoint="best", batching="alone", temperature=None):
    images = len(logits)
    rows, labels = np.arange(images), labels_for(images)
    log_probs = log_softmax(logits, axis=1)
    columns = {
        "split": [condition.split] * images,
        "corruption": [condition.corruption] * images,
        "severity": [condition.severity] * images,
        "checkpoint": [checkpoint] * images,
        "batching": [batching] * images,
        "sample_id": rows,
        "label": labels,
        "prediction": logits.argmax(1),
        "confidence": np.exp(log_probs.max(1)),
        "log_prob": log_probs[rows, labels],
        "rank": (logits > logits[rows, labels, None]).sum(1),
        "brier": ((np.exp(log_probs) - np.eye(len(CLASSES))[labels]) ** 2).sum(1),
        "confidence_scaled": [None] * images,
        "log_prob_scaled": [None] * images,
        "origin": [condition.origin] * images,
        "log_odds": logits.max(1) - logsumexp(np.sort(logits)[:, :-1], axis=1),
    }
    others = np.exp(log_probs)
    others[rows, labels] = others[rows, columns["prediction"]] = 0
    sums = [np.histogram(each, np.arange(9) / 15, weights=each)[0] for each in others.T]
    columns["other_classes"] = [np.ravel(sums), *[None] * (images - 1)]
    if temperature:
        scaled = log_softmax(logits / temperature, axis=1)
        columns["confidence_scaled"] = np.exp(scaled.max(1))
        columns["log_prob_scaled"] = scaled[rows, labels]
    return pa.table(columns, PREDICTIONS)


def write_run_record(folder, benchmark, trial, status="ok", cause=None, **provenance):
    spec = specs.RunSpec(
        version=1,
        model=benchmark.model,
        recipe=benchmark.recipe,
        noise=None,
        seed=trial.seed,
        algorithm=trial.algorithm,
        train=None,
        validation=None,
    )
    provenance = PROVENANCE.model_copy(update=provenance)
    record = RunRecord(spec=spec, status=status, cause=cause, provenance=provenance)
    write_record(folder.record_file, record)


def write_eval_record(folder, trial, status="ok", **fields):
    spec = specs.EvalSpec(
        version=1,
        run_id=trial.run_id,
        noise=None,
        test_samples=1,
        batch_size=256,
        validation=None,
        test="made up",
    )
    record = EvalRecord(spec=spec, status=status, provenance=PROVENANCE, **fields)
    write_record(folder.evaluation_file(trial.eval_id), record)


def write_trial(results, benchmark, entry, trial):
    folder = RunFolder(results, trial.run_id)
    status = entry.outcomes.get((trial.seed, trial.target)) or entry.outcomes.get(trial.seed, "ok")
    if status == "pending":
        return
    cause = None if status == "ok" else entry.cause
    write_run_record(
        folder, benchmark, trial, status, cause, threads=entry.threads, seconds=entry.seconds
    )
    if status != "ok":
        return
    curves = [
        {"phase": "train", "epoch": epoch, "step": 10 * epoch, "lr": 0.1, "loss": 2 / epoch}
        for epoch in range(1, 5)
    ]
    write_table(folder.curves_file, pa.Table.from_pylist(curves, CURVES))

    conditions, ranked = benchmark.conditions_of(trial), benchmark.ranked_checkpoint
    scaled = any(each.split == "validation" for each in conditions)
    temperature = (entry.temperature or 1.000001 * entry.sharpness) if scaled else None
    failures = {
        each.key: Failure(status="diverged", cause=entry.cause)
        for each in conditions
        if entry.fails_on.get(trial.seed) in (each.split, each.corruption)
    }
    conditions = [each for each in conditions if each.key not in failures]
    for condition in conditions:
        clean = condition.origin == "clean"
        ways = [(each, "alone") for each in ({ranked, "last"} if clean else {ranked})]
        if entry.leak and clean and condition.split == "test":
            ways += [(ranked, "shuffled"), (ranked, "class_sorted")]
        for way in ways:
            logits = make_logits(entry, trial.seed, condition, *way)
            path = folder.predictions_file(trial.eval_id, condition.key, *way)
            write_table(path, predictions_table(logits, condition, *way, temperature))
    update_scores(folder, trial.eval_id)
    write_eval_record(
        folder,
        trial,
        conditions=[each.key for each in conditions],
        failures=failures,
        temperatures=dict.fromkeys({ranked, "last"}, temperature) if scaled else {},
        batch_dependent=bool(entry.leak),
        injected_energy=0.34 * trial.strength**2,
        output_kl=0.05 * trial.strength**2,
    )


def build_results(results: Path, entries, **options) -> Benchmark:
    """Write a benchmark's runs and stores. `options` are those of `make_benchmark`."""
    benchmark = make_benchmark(entries, **options)
    write_benchmark(results, benchmark)
    for part, its_entries in (
        (benchmark, entries),
        (benchmark.search_benchmark(), options.get("search", ())),
    ):
        for entry in its_entries:
            for task in part.tasks:
                for seed in part.seeds[: entry.seeds]:
                    write_trial(results, part, entry, entry.trial(seed, task.source, task.target))
    aggregate(results, benchmark.name)
    return benchmark


def build_demo(results: Path) -> None:
    """Two benchmarks that between them show every mark and every kind of table."""
    entries = [
        Entry(),
        Entry("dropout", skill=2.02),
        Entry("gch", 0.1, skill=2.1),
        Entry("gch", 0.5, skill=2.4, sharpness=1.5),
        Entry("gch", 0.5, "mid", skill=2.2),
        Entry("gch", 4, skill=0.5),
        Entry("linear_transform_optimal", 1, skill=1.9, leak=1.5),
        Entry("salt_and_pepper", skill=1.0),
        Entry("gaussian_correlated", outcomes={1: "diverged"}),
        Entry(label="label smoothing", recipe_changes={"label_smoothing": 0.1}, sharpness=0.6),
    ]
    corruptions = [(name, level, "generated") for name in ("fog", "snow") for level in (1, 5)]
    build_results(results, entries, corruptions=corruptions, extra_tests=["sketches"])
    entries = [
        Entry(method, algorithm=algorithm, skill=skill + gain)
        for algorithm, skill in (("source_only", 1.0), ("bnm", 2.0))
        for method, gain in (("none", 0), ("gch", 0.2))
    ]
    build_results(results, entries, name="adapt", tasks=[("photo", "art"), ("art", "photo")])


def change_provenance(folder, **changes):
    record = folder.record()
    made = record.provenance.model_copy(update=changes)
    write_record(folder.record_file, record.model_copy(update={"provenance": made}))

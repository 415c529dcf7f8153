"""What each of the workflow's rules does. Each imports only what it uses, since there are
thousands of jobs and torch takes seconds to import."""

from noisebench.errors import UserError
from noisebench.files import remove_partials
from noisebench.pipeline.work import Invocation
from noisebench.suite.loading import SuiteFile, load_suites


def _suites(invocation: Invocation) -> list[SuiteFile]:
    return load_suites(invocation.request.suite, invocation.request.methods)


def fetch(invocation: Invocation) -> None:
    """The only step that uses the network."""
    from noisebench.data import fetch as downloads

    files = _suites(invocation)
    missing = []
    for file in files:
        with file.blamed():
            missing += [m for m in file.manifests() if not downloads.status(m).present]
    pretrained = [file for file in files if file.suite.pretrained]
    # A mistyped name should not have to wait for a download.
    for file in files if missing else pretrained:
        from noisebench.pipeline.resolve import outline

        outline(file, invocation.request, prepares=False)
    # What only the user can get comes first.
    for manifest in sorted(missing, key=lambda manifest: manifest.downloadable):
        downloads.fetch(manifest)
    for file in pretrained:
        from noisebench.models import published

        with file.blamed():
            if not published.cached_weights(file.suite.model):
                published.fetch_weights(file.suite.model)


def prepare(invocation: Invocation, threads: int) -> None:
    from noisebench.pipeline.inputs import prepare_inputs

    for file in _suites(invocation):
        with file.blamed():
            prepare_inputs(file, threads)


def resolve(invocation: Invocation) -> None:
    from noisebench.locations import snapshots_folder
    from noisebench.noise.preview import update_previews
    from noisebench.pipeline import backlog, resolve
    from noisebench.results.aggregate import aggregate, benchmark_folder, write_benchmark

    request = invocation.request
    resolved = [resolve.resolve(file, request) for file in _suites(invocation)]
    for benchmark in (each.benchmark for each in resolved):
        folder = benchmark_folder(request.results, benchmark.name)
        remove_partials(folder)  # of a killed aggregation
        write_benchmark(request.results, benchmark)
        # At once, so that an edited plugin's old figures are never on show.
        aggregate(request.results, benchmark.name)
        update_previews(benchmark, folder, snapshots_folder(request.results))
    backlog.write_jobs(invocation, resolved)
    if request.gpus and (demands := invocation.plan().runs.values()):
        _check_gpus(len(request.gpus), max(demand.devices for demand in demands))


def _check_gpus(present: int, widest_run: int) -> None:
    """Once, so that hundreds of jobs do not each fail on it."""
    from noisebench.training.devices import require_gpu

    if widest_run > present:
        raise UserError(
            f"a run spans {widest_run} devices, and this machine has {present} GPU(s). Lower "
            "`devices`."
        )
    require_gpu()


def corrupt(invocation: Invocation, name: str) -> None:
    from noisebench.data.corrupted import CorruptionSpecs, generate
    from noisebench.training.devices import open_devices

    with open_devices(invocation.request.device) as devices:
        for generation in CorruptionSpecs.validate_json(invocation.job_file(name).read_bytes()):
            generate(generation, devices.device)


def train(invocation: Invocation, run_id: str) -> None:
    from noisebench.pipeline import jobs
    from noisebench.training.devices import open_devices

    with open_devices(invocation.request.device) as devices:
        jobs.train(invocation.run_job(run_id), invocation.request.results, devices)


def evaluate(invocation: Invocation, run_id: str) -> None:
    from noisebench.pipeline import jobs
    from noisebench.training.devices import open_devices

    job, results = invocation.run_job(run_id), invocation.request.results
    with open_devices(invocation.request.device) as devices:
        for spec, conditions in job.evaluations:
            jobs.evaluate(job, spec, invocation.conditions(conditions), results, devices)


def aggregate(invocation: Invocation) -> None:
    """Stores what exists, and then raises UserError if any run has no figures."""
    from noisebench.pipeline.failures import describe_problems
    from noisebench.results.aggregate import aggregate

    results = invocation.request.results
    problems = [p for name in invocation.plan().benchmarks for p in aggregate(results, name)]
    if problems:
        raise UserError(describe_problems(problems))

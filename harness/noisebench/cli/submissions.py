"""`noisebench submit` and `noisebench verify`."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noisebench import locations
from noisebench.errors import UserError

if TYPE_CHECKING:
    from noisebench.submissions.findings import Findings
    from noisebench.submissions.verification import Checked

EXPECTED_AGREEMENT = (
    "Running the submitted source. With the same kind of device, threads, precision and torch, "
    "expect identical metrics. Elsewhere, expect them to differ about as seeds do."
)


def submit(
    suite: Annotated[str, typer.Argument(help="The suite, as it was given to `noisebench run`.")],
    author: Annotated[str, typer.Option(metavar="TEXT", help="Who gets the credit.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Submit this method, with the baseline. Repeatable.",
            show_default="the whole benchmark",
        ),
    ] = None,
    link: Annotated[str | None, typer.Option(metavar="URL", help="A paper or its code.")] = None,
    results: Annotated[Path, typer.Option(help="The results folder.")] = Path("results"),
    out: Annotated[
        Path | None,
        typer.Option(help="The bundle's file, or a folder.", show_default="NAME.noisebench.zip"),
    ] = None,
) -> None:
    """Bundle finished results, with their source and predictions, for the leaderboard."""
    from noisebench.submissions.bundling import select, write_bundle
    from noisebench.submissions.records import Credit
    from noisebench.suite.documents import validate
    from noisebench.suite.loading import load_suites, shipped_suites

    credit = validate(Credit, {"author": author.strip(), "link": link or None}, "the credit")
    names = [file.name for file in load_suites(suite)]
    submissions = select(results, names, method or [])
    names_file = out is not None and bool(out.suffix) and not out.is_dir()
    if out and names_file and out.suffix != ".zip":
        raise UserError(f"{out}: a bundle is a zip file. End its name in .noisebench.zip.")
    if names_file and len(submissions) > 1:
        raise UserError(f"{suite} has {len(submissions)} benchmarks. Give --out a folder.")
    for submission in submissions:
        path = out if out and names_file else (out or Path()) / submission.file_name
        write_bundle(submission, credit, path)
        benchmark = submission.benchmark
        against = [] if benchmark.name in shipped_suites() else ["--suite", suite]
        print(f"Wrote {path}: {len(benchmark.trials)} trials, {path.stat().st_size / 1e6:.1f} MB.")
        print(f"Check it with: {shlex.join(['noisebench', 'verify', str(path), *against])}")


def verify(
    path: Annotated[
        Path, typer.Argument(metavar="BUNDLE", help="A bundle, an entry, or a folder of entries.")
    ],
    suite: Annotated[
        str | None,
        typer.Option(
            help="The suite to check it against.", show_default="the shipped one of its name"
        ),
    ] = None,
    retrain: Annotated[
        int | None,
        typer.Option(metavar="SEED", help="RUN THE SUBMITTED CODE: train this seed and compare."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Retrain only this method and the baseline. Repeatable."),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Write its entry, if nothing is wrong.")
    ] = False,
    leaderboard: Annotated[Path, typer.Option(help="Where entries go.")] = Path("leaderboard"),
    name: Annotated[
        str | None, typer.Option(help="The entry's name.", show_default="SUITE-METHOD")
    ] = None,
) -> None:
    """Recompute a bundle's metrics and check it against its suite, without running any of it."""
    if method and retrain is None:
        raise UserError("--method picks what to retrain. Add --retrain SEED.")
    if path.is_dir():
        if accept:
            raise UserError(f"{path}: is a folder, and --accept needs a bundle.")
        _verify_entries(path, suite, retrain, method or [])
        return

    from noisebench.pipeline.inputs import inputs_at_hand
    from noisebench.submissions import accepting
    from noisebench.submissions.verification import CANNOT_PROVE, verify_bundle

    earlier = [leaderboard, locations.LEADERBOARD]
    verified, findings = verify_bundle(path, suite, inputs_at_hand, earlier)
    if not verified:
        raise UserError(_refusal(path, findings))
    folder = accepting.entry_folder(verified, leaderboard, name) if accept else None
    about = ", ".join(verified.record.methods) or "the whole benchmark"
    files = len(verified.records.stores["reliability"])
    _say(f"{path}: {about} on {verified.file.name}, by {verified.record.credit.author}")
    _say(
        f"Nothing is wrong. The metrics of {len(verified.benchmark.trials)} trials follow from "
        f"their {files:,} files of predictions, and the runs are those that the suite asks for."
    )
    _list("Noted", findings.notes)
    _list("Could not check", findings.unchecked)
    _list("Cannot prove", CANNOT_PROVE)
    if retrain is not None:
        _retrain(path, verified, retrain, method or [])
    if folder:
        entry = accepting.accept(verified, folder, retrain)
        print(f"Accepted as {entry.folder}. The bundle's SHA-256 is {entry.bundle_sha256}.")


def _verify_entries(path: Path, suite: str | None, seed: int | None, methods: list[str]) -> None:
    from noisebench.pipeline.inputs import inputs_at_hand
    from noisebench.submissions.entry_checks import entry_folders, verify_entry

    folders, refusals = entry_folders(path), []
    if seed is not None and folders != [path]:
        raise UserError(f"{path}: --retrain takes one entry. Name its folder.")
    for folder in folders:
        checked, findings = verify_entry(folder, suite, inputs_at_hand)
        if not checked:
            refusals.append(_refusal(folder, findings))
            continue
        data = "are those of the data here" if checked.data_checked else "were not checked"
        _say(f"{folder}: consistent, and agrees with its suite. Its fingerprints {data}.")
        _list("Noted", findings.notes)
        if seed is not None:
            _retrain(folder, checked, seed, methods)
    if refusals:
        raise UserError("\n".join(refusals))
    if not folders:
        print(f"{path}: no entries.")


def _retrain(path: Path, checked: "Checked", seed: int, methods: list[str]) -> None:
    from noisebench.submissions.findings import Findings
    from noisebench.submissions.retrain import retrain

    print(EXPECTED_AGREEMENT, flush=True)
    findings = Findings()
    retrain(checked, seed, methods, findings, lambda line: _say(line, "  "))
    if findings.faults:
        raise UserError(_refusal(path, findings))


def _refusal(path: Path, findings: "Findings") -> str:
    from noisebench.submissions.findings import as_line

    return "\n  ".join(map(as_line, [f"{path} is refused.", *findings.fault_lines()]))


def _list(heading: str, lines: Iterable[str]) -> None:
    if distinct := dict.fromkeys(lines):
        print(f"{heading}:")
        for line in distinct:
            _say(line, "  - ")


def _say(line: str, indent: str = "") -> None:
    from noisebench.submissions.findings import as_line

    print(indent + as_line(line), flush=True)

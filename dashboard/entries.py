"""Who published a benchmark's accepted entries, and on what they were run."""

import pandas as pd

from dashboard.blocks import Blocks, Listing, Note
from dashboard.selection import Selection
from noisebench import versions
from noisebench.reporting.columns import text
from noisebench.reporting.rendering import Table


def credit(selection: Selection) -> Blocks:
    dataset, entries = selection.benchmark.dataset, selection.library.entries(selection.results)
    rows = [
        {
            "Entry": entry.name,
            "About": ", ".join(entry.record.methods) or "the whole benchmark",
            "Author": entry.credit.author,
            "Link": entry.credit.link or "",
            "Bundle SHA-256": entry.bundle_sha256,
        }
        for entry in entries
    ]
    yield from _listing(selection, "entries", "published entries", rows)
    is_unchecked = entries and not any(entry.record.data_checked for entry in entries)
    if is_unchecked and dataset.version < versions.DATA and not dataset.complete:
        yield Note(
            "These images cannot be drawn again: an earlier release picked them, from a copy that "
            "was not checked against the whole data set."
        )


def provenance(selection: Selection) -> Blocks:
    rows = [
        {
            "Entry": entry.name,
            "Runs": f"{runs.runs:,}, {runs.training_seconds:,.0f} s of training",
            "Finished": runs.finished[:10],
            "Devices": ", ".join(runs.devices),
            "Precision": ", ".join(runs.precisions),
            "Versions": ", ".join(
                f"{name} {'/'.join(each)}" for name, each in runs.versions.items()
            ),
            "Commits": ", ".join(runs.commits),
            "Data checked": "yes" if entry.record.data_checked else "no",
        }
        for entry in selection.library.entries(selection.results)
        for runs in [entry.record.provenance]
    ]
    yield from _listing(selection, "entry_provenance", "provenance of published entries", rows)


def _listing(selection: Selection, name: str, title: str, rows: list[dict[str, str]]) -> Blocks:
    if rows:
        data = pd.DataFrame(rows)
        shown = [text(header, data[header]) for header in data.columns]
        yield Listing(Table(selection.results.title, name, title, shown, data))

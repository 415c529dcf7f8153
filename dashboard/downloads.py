"""The formats in which a table leaves the dashboard or the report."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from noisebench.reporting.rendering import Table, to_csv, to_latex, to_markdown


class Download(NamedTuple):
    title: str
    suffix: str
    mime: str
    write: Callable[[Sequence[Table]], str]


DOWNLOADS = (
    Download("CSV", "csv", "text/csv", to_csv),
    Download("Markdown", "md", "text/markdown", to_markdown),
    Download("LaTeX", "tex", "application/x-tex", to_latex),
)


def file_stem(name: str) -> str:
    """A name may come from a submission, and must not choose where a file goes."""
    return re.sub(r"[^\w-]+", "_", name)[-60:].strip("_") or "_"

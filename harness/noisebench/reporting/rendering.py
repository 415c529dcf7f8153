"""Tables as text in each format. Whatever a user wrote stays plain text in all of them."""

import html
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""  # set smaller, straight after the text
    marks: tuple[str, ...] = ()
    detail: str = ""  # follows the marks
    style: str = ""  # method, algorithm, absent, or a verdict
    bold: bool = False
    # These three are for web pages alone.
    link: str = ""
    tip: str = ""
    shade: float = 0  # from -1, the worst, to 1, the best

    def __str__(self) -> str:
        marks = f" ({', '.join(self.marks)})" if self.marks else ""
        return self.text + self.spread + marks + (self.detail and f", {self.detail}")


@dataclass(frozen=True)
class Column:
    header: str
    cells: list[Cell]
    numeric: bool = True  # set to the right, and never wrapped or cut
    key: bool = False  # says what a row is, so each part of a divided table repeats it
    joined: bool = False  # stays beside the column before it when a table is divided
    metric: str = ""  # in whose unit its numbers are
    ranks: bool = False  # it holds that metric itself, so one line is the best
    group: str = ""  # a header that it shares with its neighbours
    note: str = ""  # the one of its table's notes that explains it, and goes where it goes

    @property
    def title(self) -> str:
        return f"{self.group}: {self.header}" if self.group else self.header


@dataclass(frozen=True)
class Table:
    """`columns` are for people to read. `data` holds the same values unrounded."""

    benchmark: str
    name: str
    title: str
    columns: list[Column]
    data: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)  # the meaning of each one in its cells

    @property
    def footnotes(self) -> list[str]:
        return [*self.notes, *(f"{mark}: {meaning}" for mark, meaning in self.marks.items())]

    @property
    def caption(self) -> str:
        return f"{self.benchmark}: {self.title}"

    @property
    def lines(self) -> pd.DataFrame:
        """The row of `data` behind each line of a benchmark's table. Where a line spreads over
        several rows, `data` ends with those that sum the lines up."""
        return self.data.tail(len(self.columns[0].cells))


def printable(text: str) -> str:
    """One line, on which escape sequences and changes of direction are spelled out."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf", "Cs") else char
        for char in line
    )


def escape_markdown(text: str) -> str:
    # The last three alternatives stop bare addresses and :emoji: from being read as such.
    return re.sub(r"[\\`*_\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.|^[-+]", r"\\\g<0>", printable(text))


_WAITING_FLOATS = 16  # LaTeX stops with an error once a few dozen wait for a page
# Strengths and options are often named by these, and pdfLaTeX has them in mathematics only.
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_LATEX = str.maketrans(
    {char: rf"\{char}" for char in "&%$#_{}"}
    | {html.unescape(f"&{name};"): rf"$\{name}$" for name in _GREEK.split()}
    | {char: f"{{{char}}}" for char in "[]*"}  # after \\, these would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "→": r"$\to$",
        "·": r"$\cdot$",
    }
)


def escape_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))


def escape_spreadsheet(text: str) -> str:
    line = printable(text)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def to_markdown(tables: Sequence[Table]) -> str:
    blocks = []
    for table in tables:
        rows = [
            [escape_markdown(column.title) for column in table.columns],
            ["---:" if column.numeric else ":---" for column in table.columns],
            *_escaped_rows(table, escape_markdown, number=str, bold="**{}**"),
        ]
        blocks += [
            f"### {escape_markdown(table.caption)}",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\n".join(f"- {escape_markdown(note)}" for note in table.footnotes),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_latex(tables: Sequence[Table]) -> str:
    def number(cell: str) -> str:
        return re.sub(r"-(?=\d)", "$-$", escape_latex(cell))

    lines = [r"% Needs \usepackage{booktabs,adjustbox}"]
    labels: Counter[str] = Counter()
    for place, table in enumerate(tables):
        label = re.sub("[^A-Za-z0-9_]+", "-", f"{table.benchmark}-{table.name}")
        labels[label] += 1
        if labels[label] > 1:
            label += f":{labels[label]}"
        rows = _escaped_rows(table, escape_latex, number, bold=r"{{\bfseries\boldmath {}}}")
        if place and place % _WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        alignment = "".join("r" if column.numeric else "l" for column in table.columns)
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escape_latex(table.caption)}}}",
            rf"\label{{tab:{label}}}",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.75\textheight}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(escape_latex(column.title) for column in table.columns) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}\par\smallskip",
            *(rf"\par{{\footnotesize {escape_latex(note)}}}" for note in table.footnotes),
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _escaped_rows(
    table: Table, text: Callable[[str], str], number: Callable[[str], str], bold: str
) -> list[list[str]]:
    def escaped(cell: Cell, column: Column) -> str:
        written = (number if column.numeric else text)(str(cell))
        return bold.format(written) if cell.bold else written

    columns = [[escaped(cell, each) for cell in each.cells] for each in table.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _records(table: Table) -> list[dict[str, object]]:
    data = table.data.astype(object)
    return [
        {str(name): value for name, value in row.items()}
        for row in data.where(data.notna(), None).to_dict("records")
    ]


def to_csv(tables: Sequence[Table]) -> str:
    """One document, in which the columns `benchmark` and `table` say where a row belongs."""
    rows = [
        {
            name: escape_spreadsheet(value) if isinstance(value, str) else value
            for name, value in ({"benchmark": table.benchmark, "table": table.name} | row).items()
        }
        for table in tables
        for row in _records(table)
    ]
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n")


def to_json(tables: Sequence[Table]) -> str:
    def finite(value: object) -> object:
        return None if isinstance(value, float) and math.isinf(value) else value

    document = [
        {
            "benchmark": table.benchmark,
            "table": table.name,
            "title": table.title,
            "notes": table.footnotes,
            "rows": [{key: finite(each) for key, each in row.items()} for row in _records(table)],
        }
        for table in tables
    ]
    return json.dumps({"tables": document}, indent=1, allow_nan=False) + "\n"


FORMATS = {"markdown": to_markdown, "latex": to_latex, "csv": to_csv, "json": to_json}

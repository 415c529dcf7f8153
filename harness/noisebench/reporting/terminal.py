"""Tables in a terminal. One that is too wide is divided into parts, and no number is cut."""

from collections.abc import Sequence

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from noisebench.reporting.rendering import Column, Table, printable
from noisebench.reporting.summary import Summary

SCREEN_WIDTH = 80
_GAP = 2
_TEXT_WIDTHS = range(72, 11, -4)
_LONGEST_WORD = 26  # a longer one is folded
_STYLES = {"better": "green", "worse": "red"}


def print_tables(tables: Sequence[Table], console: Console) -> None:
    explained: set[str] = set()
    for table in tables:
        console.print(Text(printable(table.caption), "bold"))
        for part in _parts(table.columns, console.width):
            console.print(_grid(part), crop=False)
            console.print()
        if notes := [note for note in table.footnotes if note not in explained]:
            console.print(Text("\n".join(map(printable, notes)) + "\n", "dim"))
        explained.update(notes)


def print_summaries(summaries: Sequence[Summary], console: Console, more: str) -> None:
    """`more` says where to see more."""
    width = min(console.width, SCREEN_WIDTH)
    legend = dict.fromkeys(line for each in summaries for line in each.legend)
    for summary in summaries:
        answer = Text.assemble(
            (f"{printable(summary.benchmark)}: ", "bold"), printable(summary.answer)
        )
        console.print(answer, width=width)
        if summary.table:
            # Only a matrix has more columns than a screen can hold.
            columns = summary.table.columns
            is_wide = summary.table.name == "matrix"
            for part in _parts(columns, width) if is_wide else [_in_one_part(columns, width)]:
                console.print()
                console.print(_grid(part), crop=False)
        if summary.lines:
            console.print(Text("\n" + "\n".join(map(printable, summary.lines))), width=width)
        console.print()
    console.print(Text("\n".join(map(printable, [*legend, more])), "dim"), width=width)


Sized = list[tuple[Column, int]]


def _parts(columns: Sequence[Column], room: int) -> list[Sized]:
    return min((_layout(columns, room, text) for text in _TEXT_WIDTHS), key=len)


def _layout(columns: Sequence[Column], room: int, text_width: int) -> list[Sized]:
    """The parts that a table needs when its text wraps at `text_width`."""
    sized = [(column, _width(column, text_width)) for column in columns]
    keys = [each for each in sized if each[0].key]
    groups: list[Sized] = []
    for column, width in sized:
        if not column.key:
            groups += [] if column.joined else [[]]
            groups[-1].append((column, width))
    parts = [keys + groups[0]]
    for group in groups[1:]:
        if _total(parts[-1] + group) <= room:
            parts[-1] += group
        else:
            parts.append(keys + group)
    if any(_total(part) > room for part in parts) and text_width != _TEXT_WIDTHS[-1]:
        return _layout(columns, room, text_width + _TEXT_WIDTHS.step)
    return parts


def _in_one_part(columns: Sequence[Column], room: int) -> Sized:
    """Give the methods' column the room that the others leave, even if that folds a long name."""
    sized = [(column, _width(column, room)) for column in columns]
    excess = max(_total(sized) - room, 0)
    return [
        (column, max(width - excess, min(width, _TEXT_WIDTHS[-1])))
        if column.cells[0].style == "method"
        else (column, width)
        for column, width in sized
    ]


def _width(column: Column, text_width: int) -> int:
    cells = [printable(str(cell)) for cell in set(column.cells)]
    widest = max(map(cell_len, cells), default=0)
    words = printable(column.header).split()
    if not column.numeric:
        widest = min(widest, text_width)
        words += " ".join(cells).split()
    return max(widest, min(max(map(cell_len, words), default=1), _LONGEST_WORD))


def _total(part: Sized) -> int:
    return sum(width for _, width in part) + _GAP * (len(part) - 1)


def _grid(part: Sized) -> rich.table.Table:
    # The box's divider is the gap's other space.
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0)
    )
    grid.width = _total(part)
    for column, width in part:
        header = Text(printable(column.header))
        justify: rich.console.JustifyMethod = "right" if column.numeric else "left"
        grid.add_column(header, justify=justify, width=width, overflow="fold")
    for row in zip(*(column.cells for column, _ in part), strict=True):
        grid.add_row(*(Text(printable(str(cell)), _STYLES.get(cell.style, "")) for cell in row))
    return grid

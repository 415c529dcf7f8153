"""Images whose labels are in CSV files, as spreadsheets and Kaggle write them."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import StringIO
from itertools import islice, product
from posixpath import dirname, normpath

from noisebench.data.images import is_image
from noisebench.data.layouts.folders import sample
from noisebench.data.layouts.labels import LABEL_COLUMNS, label_name, split_words, splits_by_name
from noisebench.data.samples import Listing, natural, normal, split_name
from noisebench.data.tree import Tree
from noisebench.errors import UserError
from noisebench.suite.manifest import Manifest, spelling

_LABEL_HEADINGS = tuple(map(spelling, (*LABEL_COLUMNS, "class_name", "class_id")))
_SPLIT_HEADINGS = ("split", "set", "dataset", "subset", "partition")
_TITLE_LINES = 30
_WHOLE = re.compile(r"(\d+)([.,]00?)?")
_NO_CLASS = re.compile(r"#.*[!?]|#?n/?a|nan|null|-|-?\d*[.,]\d+|.*[\ufffd\x1b].*|", re.IGNORECASE)


class _Images:
    """Finds the image that a cell names: by its path or the end of it, with or without suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            name = path.rpartition("/")[2]
            self._by_name[name].append(path)
            self._by_name[name.rpartition(".")[0]].append(path)

    def find(self, cell: str, table: str, split: str | None) -> list[str]:
        """Return the best matches, which are one unless the cell is wrong or ambiguous."""
        given = normpath(normal(cell).replace("\\", "/"))
        beside = normpath(f"./{dirname(table)}/{given}")
        ranks = {}
        for path in self._by_name.get(given.rpartition("/")[2], ()):
            own = path if is_image(given) else path.rpartition(".")[0]
            if f"/{own}".endswith(f"/{given}") or given.endswith(f"/{own}") or own == beside:
                in_split = split in map(split_name, split_words(dirname(path)))
                ranks[path] = (own == beside, in_split, path.startswith(f"{dirname(table)}/"))
        return [path for path, rank in ranks.items() if rank == max(ranks.values())]


@dataclass
class _Table:
    path: str
    rows: dict[int, dict[str, str]]  # by line number, and by the spelling of each heading
    label: str
    image: str | None  # None if no column names the images


def label_tables(tree: Tree) -> list[str]:
    """Return the CSV files. A competition's sample submission holds no true labels."""
    paths = (path for path in tree.files if path.lower().endswith((".csv", ".tsv")))
    return sorted((path for path in paths if "submission" not in path.lower()), key=natural)


def read_label_files(
    tree: Tree, folders: Mapping[str, str], manifest: Manifest, by_folder: Listing | None
) -> Listing | None:
    """Return None if no CSV file labels the images, or if the class folders of `by_folder` do."""
    images, paths = _Images(folders), label_tables(tree)
    headings = (spelling(manifest.label_column),) if manifest.label_column else _LABEL_HEADINGS
    found = {path: _read_table(tree, path, headings, images) for path in paths}
    tables = [table for table in found.values() if table and table.image]
    if by_folder and not manifest.label_column:
        for each in tables:
            _refuse_other_classes(tree, each, images, by_folder)
        return None
    for path, table in found.items():
        splits = set(map(split_name, split_words(path)))
        if table and not table.image and (splits or not tables):
            raise UserError(f"{tree.show(path)}: no column names the images in {tree.root}.")
        if not table and splits - {"test"}:
            raise UserError(f"{tree.show(path)}: {missing_column(manifest)}")
    return _list_samples(tree, tables, images, manifest.classes) if tables else None


def missing_column(manifest: Manifest) -> str:
    return (
        f"needs a heading row with a column `{manifest.label_column or 'label'}`. Rename the "
        "column of classes, or name it as `label_column` in a manifest."
    )


def _read_table(tree: Tree, path: str, headings: tuple[str, ...], images: _Images) -> _Table | None:
    content = tree.files[path].read(tree.show(path))
    # Text in another encoding is refused only in the cells that are used.
    text = content.decode(json.detect_encoding(content), errors="replace")
    lines = StringIO(text.replace("\0", ""), newline=None).readlines()
    for (top, line), separator in product(enumerate(lines[:_TITLE_LINES]), ",;\t|"):
        cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
        columns = [spelling(cell).lstrip("#\ufeff") for cell in cells]
        label = next((heading for heading in headings if heading in columns), None)
        if label and len(list(filter(None, columns))) > 1:
            rows = _read_rows(lines, top, separator, columns, tree.show(path))
            if columns.count(label) > 1:
                raise UserError(f"{tree.show(path)}: has two columns `{label}`. Keep one.")
            return _Table(path, rows, label, _image_column(path, rows, label, images))
    return None


def _read_rows(
    lines: list[str], top: int, separator: str, columns: list[str], shown: str
) -> dict[int, dict[str, str]]:
    reader = csv.reader(lines[top + 1 :], delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for cells in reader:
            if any(map(str.strip, cells[len(columns) :])):
                raise csv.Error(f"more cells than headings; quote a cell that holds '{separator}'")
            if any(cells := [cell.strip() for cell in cells]):
                row = dict(zip(columns, cells, strict=False))
                rows[top + 1 + reader.line_num] = dict.fromkeys(columns, "") | row
    except csv.Error as error:
        raise UserError(f"{shown}, line {top + 1 + reader.line_num}: {error}.") from None
    return rows


def _image_column(
    path: str, rows: dict[int, dict[str, str]], label: str, images: _Images
) -> str | None:
    """Choose by content. Row numbers can match too, so file suffixes and headings decide ties."""
    ranks = {}
    first = list(islice(rows.values(), 100))
    for column in first[0] if first else ():
        cells = [row[column] for row in first if images.find(row[column], path, None)]
        if cells and column != label:
            is_named = bool(re.search("file|path|image|img", column))
            ranks[column] = (2 * len(cells) > len(first), is_image(cells[0]), is_named, len(cells))
    return max(ranks, key=ranks.__getitem__, default=None)


def _refuse_other_classes(tree: Tree, table: _Table, images: _Images, by_folder: Listing) -> None:
    class_of = {each.name: each.class_name for group in by_folder.groups.values() for each in group}
    labels: dict[str, str] = {}
    for row in table.rows.values():
        found, label = images.find(row[table.image or ""], table.path, None), row[table.label]
        if len(found) == 1 and label and labels.setdefault(class_of[found[0]], label) != label:
            raise UserError(
                f"{tree.show(table.path)}: gives the images of the folder '{class_of[found[0]]}' "
                f"several labels. To use them, write a manifest with `label_column: {table.label}`."
                " To use the folders as classes, move this file out."
            )


def _list_samples(
    tree: Tree, tables: list[_Table], images: _Images, integer_names: tuple[str, ...] | None
) -> Listing:
    columns = {table.path: _split_column(table) for table in tables}
    by_name = splits_by_name(tree, [path for path, column in columns.items() if not column])
    groups = defaultdict(list)
    listed: dict[tuple[str, str], tuple[str, str]] = {}
    spellings: dict[str, str] = {}
    for table in tables:
        splits = {
            line: split_name(row[column])
            if (column := columns[table.path])
            else by_name[table.path]
            for line, row in table.rows.items()
        }
        labelled = {splits[line] for line, row in table.rows.items() if row[table.label]}
        for line, row in table.rows.items():
            where, split = f"{tree.show(table.path)}, line {line}", splits[line]
            if not split:
                given = row[columns[table.path] or ""]
                raise UserError(f"{where}: its split is {given!r}, not train, validation or test.")
            if split == "test" and split not in labelled:
                continue
            path = _one_image(images, row[table.image or ""], table.path, split, where)
            name = _class_name(row[table.label], integer_names, where)
            if spellings.setdefault(name.casefold(), name) != name and not integer_names:
                other = spellings[name.casefold()]
                raise UserError(
                    f"{where}: has '{name}', and another row '{other}'. Spell it alike."
                )
            earlier, place = listed.setdefault((split, path), (name, where))
            if earlier != name:
                raise UserError(f"{where}: labels {path} '{name}', and {place} '{earlier}'.")
            if place == where:
                groups[split].append(sample(tree, path, name))
        tree.use(table.path)
    if not groups:
        raise UserError(f"{tree.show(tables[0].path)}: labels no image.")
    return Listing(dict(groups))


def _split_column(table: _Table) -> str | None:
    rows = table.rows.values()
    for column in _SPLIT_HEADINGS:
        if any(column in row and (column == "split" or split_name(row[column])) for row in rows):
            return column
    return None


def _one_image(images: _Images, cell: str, table: str, split: str, where: str) -> str:
    found = images.find(cell, table, split)
    if len(found) > 1:
        raise UserError(f"{where}: '{cell}' may be {found[0]} or {found[1]}. Give its whole path.")
    if not found:
        remedy = "Save the file as CSV UTF-8." if "\ufffd" in cell else "Fix or remove the row."
        raise UserError(f"{where}: there is no image '{cell}'. {remedy}")
    return found[0]


def _class_name(cell: str, integer_names: tuple[str, ...] | None, where: str) -> str:
    if (whole := _WHOLE.fullmatch(cell)) and cell not in (integer_names or ()):
        return label_name(int(whole[1]), integer_names, where)
    if _NO_CLASS.fullmatch(cell):
        remedy = "Save the file as CSV UTF-8." if "\ufffd" in cell else "Fix or remove the row."
        raise UserError(f"{where}: {cell!r} names no class. {remedy}")
    return normal(" ".join(cell.split()))

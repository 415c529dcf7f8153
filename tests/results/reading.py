"""A leaderboard's rows and tables, in shapes that are easy to assert on."""

import pandas as pd

from noisebench.reporting.tables import benchmark_tables


def by_label(rows):
    return rows.set_index("label")


def cells(board, name="test", **options):
    [table] = [each for each in benchmark_tables(board, **options) if each.name == name]
    return pd.DataFrame({column.header: map(str, column.cells) for column in table.columns}), table

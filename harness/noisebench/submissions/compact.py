"""A benchmark's stores as an entry holds them, small enough to be kept in git."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisebench.results.aggregate import ROW_KEY, STORES
from noisebench.results.kinds import SERIES
from noisebench.results.metrics import BINS, STORED_METRICS
from noisebench.results.scores import BIN_FIELDS
from noisebench.submissions.recomputation import Stores, row_key
from noisebench.submissions.records import Detail

# Sums of confidences keep 13 of float32's 24 bits, so an ECE made from them is this close.
_DROPPED_BITS = 11
BIN_PRECISION = 2.0**-12
_ROUNDED = set(STORED_METRICS) - {"top1", "top5"}  # these two are counts, and may tie exactly
# A large entry keeps 13 bits of these too, under corruption. The ECEs must agree with the bins.
_COARSE = _ROUNDED - {"ece", "ece_scaled"}
_IS_SERIES = pc.field("origin").isin(SERIES)


def _narrow(field: pa.Field) -> pa.Field:
    if field.type == pa.string():
        return field.with_type(pa.dictionary(pa.int32(), pa.string()))
    if field.name.startswith("bin_"):
        item = pa.float32() if "confidence" in field.name else pa.int32()
        return field.with_type(pa.list_(item, BINS))
    return field.with_type(pa.float32()) if field.name in _ROUNDED else field


COMPACT = {store: pa.schema(map(_narrow, schema)) for store, schema in STORES.items()}


def compact(stores: Stores, detail: Detail, ranked: str) -> Stores:
    metrics, reliability, classes = (stores[name] for name in STORES)
    if detail != "full":
        is_shown = (pc.field("checkpoint") == ranked) & (pc.field("split") != "validation")
        classes = classes.filter(is_shown)
        shifted = _pooled(metrics, reliability) if detail == "pooled" else reliability.slice(0, 0)
        reliability = pa.concat_tables([reliability.filter(~_IS_SERIES), shifted])
        metrics = _coarsened(metrics)
    tables = dict(zip(STORES, (metrics, reliability, classes), strict=True))
    schemas = {store: COMPACT.get(store, COMPACT["metrics"]) for store in stores}
    return {
        store: pa.table([_column((stores | tables)[store], field) for field in schema], schema)
        for store, schema in schemas.items()
    }


def pools(metrics: pa.Table) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
    """The rows of each setting under each corruption, by the key of its first seed's."""
    groups: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    columns = [*ROW_KEY, "setting", "source", "target", "n", "top1", "ece", "ece_scaled"]
    scored = metrics.filter(_IS_SERIES & (pc.field("status") == "ok"))
    for row in scored.select(columns).to_pylist():
        place = (row["setting"], row["source"], row["target"], *row_key(row)[1:])
        groups.setdefault(place, []).append(row)
    return {row_key(rows[0]): rows for rows in groups.values()}


def _pooled(metrics: pa.Table, reliability: pa.Table) -> pa.Table:
    """Bins are totals, so a diagram over all seeds is the same as from each seed's own."""
    bins = {row_key(row): row for row in reliability.to_pylist()}
    rows = []
    for key, seeds in pools(metrics).items():
        totals = {
            name: np.sum([bins[row_key(seed)][name] for seed in seeds], axis=0).tolist()
            for name, _ in BIN_FIELDS
            if bins[key][name] is not None
        }
        rows.append(bins[key] | totals)
    return pa.Table.from_pylist(rows, STORES["reliability"])


def _coarsened(metrics: pa.Table) -> pa.Table:
    is_series = pc.is_in(metrics["origin"], pa.array(SERIES))
    for name in _COARSE:
        bits = metrics[name].to_numpy().astype(np.float32).view(np.uint32)
        rounded = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS << _DROPPED_BITS
        coarse = pa.array(rounded.view(np.float32), from_pandas=True)
        column = pc.if_else(is_series, coarse, metrics[name])
        metrics = metrics.set_column(metrics.column_names.index(name), name, column)
    return metrics


def _column(table: pa.Table, field: pa.Field) -> pa.Array:
    column = table[field.name].combine_chunks()
    if not field.name.startswith("bin_"):
        return column.cast(field.type)
    present = column.is_valid().to_numpy(zero_copy_only=False)
    values = np.zeros((len(column), BINS), field.type.value_type.to_pandas_dtype())
    values[present] = column.flatten().to_numpy().reshape(-1, BINS)
    if "confidence" in field.name:
        values = (values.view(np.uint32) >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), type=field.type, mask=column.is_null())

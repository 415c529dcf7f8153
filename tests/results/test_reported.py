import json
from pathlib import Path

import pytest

from noisebench.cli.leaderboard import Format, leaderboard
from noisebench.errors import UserError
from noisebench.reporting import reported
from noisebench.reporting.reported import load_reported
from noisebench.reporting.reproduction import compare, reported_table
from noisebench.results import breakdowns
from noisebench.results.leaderboard import Leaderboard
from tests.synthetic import Entry

PAPER = """
tables:
  - paper: A made-up paper
    table: Table 1
    percent: [top1]
    shared: {stage: late}
    columns: [{metric: top1}, {metric: nll, checkpoint: last}]
    rows:
      - {name: Vanilla, label: none, values: [76.5, 0.931], sd: [0.1, 0.004]}
      - {name: Weak, label: gch, strength: 0.1, values: [76.4, null]}
      - {name: Tuned, label: gch, values: [77, 0.9]}
      - {name: Strong, label: gch, strength: 9, values: [10, 5]}
      - {name: A rival, values: [99, 0.1]}
"""


def paper(text):
    Path("demo.yaml").write_text(text)
    [table] = load_reported(Path())
    return table


def one_value(key):
    return paper(
        "tables: [{paper: P, table: T, columns: [{metric: top1}], "
        f"rows: [{{name: R, values: [0.5], {key}}}]}}]"
    )


def test_rule_10_reported_and_measured_values_have_columns_of_their_own(demo):
    table = reported_table(paper(PAPER), [demo])
    shown = {column.header: list(map(str, column.cells)) for column in table.columns}
    assert shown["Top-1 reported"] == ["0.765±0.001", "0.764", "0.770", "0.100", "0.990"]

    def measured(metric, checkpoint, strength):
        rows = demo.results.metrics.query(
            "split == 'test' and severity == 0 and label in ('none', 'gch') and stage != 'mid' "
            "and checkpoint == @checkpoint and strength == @strength"
        )[metric]
        return f"{rows.mean():.3f}±{rows.std():.3f} (3)"

    ours = [measured("top1", "best", strength) for strength in (0, 0.1, 0.5)]
    assert shown["Top-1 measured"] == [*ours, "not run", "-"]
    assert shown["NLL raw measured"][:2] == [measured("nll", "last", 0), "-"]
    assert "not measured on a complete published data set" in table.notes[-1]


def test_values_are_shown_before_anything_has_run(monkeypatch, capsys):
    paper(PAPER)
    monkeypatch.setattr(reported, "REPORTED", Path())
    leaderboard(benchmark=["demo"], reported=True, output=Format.json)
    [table] = json.loads(capsys.readouterr().out)["tables"]
    assert table["rows"][0]["reported"] == 0.765
    assert {row["measured"] for row in table["rows"]} == {None}
    leaderboard(reported=True)
    assert "not run" in capsys.readouterr().out


def test_rule_8_only_released_corruptions_stand_beside_a_papers(load):
    corruptions = [("fog", level, "released") for level in range(1, 6)]
    corruptions += [("snow", 1, "released"), ("frost", 1, "generated")]
    board = Leaderboard(load([Entry()], seeds=(0,), corruptions=corruptions, validation=False))
    rows = board.results.metrics

    def measured(key):
        return compare(one_value(f"label: none, {key}"), [board])["measured"].dropna().tolist()

    assert measured("corruption: fog") == pytest.approx(
        [rows.query("corruption == 'fog'")["top1"].mean()]
    )
    assert len(measured("corruption: snow, severity: 1")) == 1
    for lacking in ("frost, severity: 1", "snow", "[fog, snow]", "all"):
        assert measured(f"corruption: {lacking}") == []


def test_a_task_a_class_and_another_benchmark_can_be_named(load):
    tasks = [("photo", "art"), ("art", "photo")]
    entries = [Entry(), Entry(algorithm="bnm", skill=1)]
    board = Leaderboard(load(entries, name="adapt", tasks=tasks, seeds=(0,)))
    key = "benchmark: adapt, label: none, algorithm: bnm"
    rows = board.results.metrics.query("algorithm == 'bnm' and split == 'test'")
    task = compare(one_value(f"{key}, task: [art, photo]"), [board])
    assert task["measured"].item() == rows.query("target == 'photo'")["top1"].item()
    cat = (
        breakdowns.by_class(board)
        .query("algorithm == 'bnm' and class_name == 'cat'")["accuracy"]
        .item()
    )
    assert compare(one_value(f"{key}, class_name: cat"), [board])["measured"].item() == cat


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("percent: [top1]", "", "top1 76.5, which is no fraction"),
        ("[10, 5]", "[10]", "the row 'Strong' needs 2 `values`"),
        ("metric: nll", "metric: nl", "Did you mean 'nll'"),
        ("metric: nll, ", "", "has no `metric`"),
        ("strength: 9", "strenght: 9", "Did you mean 'strength'"),
        ("strength: 9", "corruption: fogg", "Did you mean 'fog'"),
    ],
)
def test_a_mistake_in_a_file_is_named(old, new, message):
    with pytest.raises(UserError, match=f"demo.yaml: .*{message}"):
        paper(PAPER.replace(old, new))

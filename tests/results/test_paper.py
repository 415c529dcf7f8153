"""Tables for a paper, beside values worked out here from the metrics store."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from noisebench import load_results
from noisebench.cli.leaderboard import Format, leaderboard
from noisebench.errors import UserError
from noisebench.reporting.paper import Style


@pytest.fixture
def printed(demo_folder, capsys):
    def printed(output=Format.markdown, **options):
        leaderboard([demo_folder], output=output, **options)
        return capsys.readouterr().out

    return printed


def cells(markdown):
    return [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| ")]


def test_percentages_chosen_columns_bold_and_names(printed, demo_folder):
    text = printed(
        benchmark=["demo"],
        table=["test"],
        column=["NLL scaled", "Top-1"],
        method=["gch", "dropout"],
        rename=["dropout=Dropout (p=0.1)"],
        paper=True,
    )
    rows = load_results(demo_folder).query(
        "benchmark == 'demo' and split == 'test' and severity == 0 and checkpoint == 'best'"
    )

    def values(query):
        nll, top1 = rows.query(query)["nll_scaled"], 100 * rows.query(query)["top1"]
        return [f"{nll.mean():.3f}±{nll.std():.3f}", f"{top1.mean():.1f}±{top1.std():.1f}"]

    header, _, *lines = cells(text)
    assert header == ["Method", "NLL scaled", "Top-1 (%)"]
    assert {name: rest for name, *rest in lines} == {
        "GCh": [f"**{each}**" for each in values("strength == 0.5 and stage == 'late'")],
        "Dropout (p=0.1)": values("label == 'dropout'"),
        "No noise": values("label == 'none'"),
    }
    assert "collapsed" not in text
    assert "Cost is" not in text and "Cost is" in printed(benchmark=["demo"], column=["Cost"])


def test_a_difference_and_its_interval_move_to_percent_together(printed):
    options = {"benchmark": ["demo"], "table": ["differences_top1"], "method": ["gch"]}
    plain, paper = (cells(printed(**options, paper=each))[2] for each in (False, True))
    fractions, points = (
        list(map(float, re.findall(r"[-+][\d.]+", " ".join(each)))) for each in (plain, paper)
    )
    assert len(points) == 3 and points == pytest.approx([100 * each for each in fractions])


def test_a_row_without_a_rank_is_never_bold(printed):
    text = printed(benchmark=["demo"], table=["test"], method=["gaussian_correlated"], paper=True)
    baseline, incomplete = cells(text)[2:]
    assert "**" not in "".join(incomplete) and "".join(baseline).count("**") == 2 * 5


def test_only_plain_labels_are_respelled():
    labels = ["salt_and_pepper", "myNet_v2", "gch (active: test)", "source_only"]
    readable = ["Salt and pepper", "myNet_v2", "GCh (active: test)", "Source only"]
    assert list(map(Style(readable=True).name, labels)) == readable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": ["tset"]}, "no table 'tset'. Did you mean 'test'"),
        ({"column": ["Top1"]}, "no column 'Top1'. Did you mean 'Top-1'"),
        ({"method": ["dropuot"]}, "no method 'dropuot'. Did you mean 'dropout'"),
        ({"rename": ["gch"]}, "takes LABEL=NAME"),
    ],
)
def test_a_mistyped_choice_is_named(printed, options, message):
    with pytest.raises(UserError, match=message):
        printed(benchmark=["demo"], **options)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_a_paper_can_refer_to_its_tables(printed):
    tables = printed(Format.latex, table=["test", "tasks"], paper=True)
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
        f"\n{tables}\n\\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True)
    labels = re.findall(r"\\newlabel\{(.*?)\}", Path("paper.aux").read_text())
    assert labels == ["tab:adapt-tasks", "tab:adapt-test", "tab:demo-test"]

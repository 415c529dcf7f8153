import csv
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from rich.console import Console
from typer.testing import CliRunner

from benchmarks.scale_results import build_store
from noisebench import locations
from noisebench.cli.leaderboard import leaderboard, print_leaderboard
from noisebench.errors import UserError
from noisebench.reporting.rendering import escape_latex
from noisebench.reporting.tables import benchmark_tables
from noisebench.reporting.terminal import print_tables
from noisebench.results.aggregate import aggregate
from noisebench.results.loading import load_results
from tests.synthetic import Entry, build_results

ODD = r"=1+1 [red]*a*_b_ `c` <i>|&amp; $x$ \d {e} 5% :tada: www.example.org"

app = typer.Typer()
app.command()(leaderboard)


def run(*arguments):
    options = {"catch_exceptions": False, "env": {"COLUMNS": "250"}}
    return CliRunner().invoke(app, list(map(str, arguments)), **options).stdout


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    entry = Entry("gch", label=ODD, outcomes={1: "failed"}, cause="line\nbreak \x1b[2J \u202e")
    build_results(folder, [Entry(), entry], seeds=(0, 1))
    return folder


@pytest.mark.parametrize("width", [30, 80, 120])
def test_the_terminal_table_fits_and_never_cuts_a_number(demo, width):
    tables = benchmark_tables(demo)
    console = Console(file=io.StringIO(), width=width)
    print_tables(tables, console)
    text = console.file.getvalue()
    numbers = [
        str(cell)
        for table in tables
        for each in table.columns
        if each.numeric
        for cell in each.cells
    ]
    assert [cell for cell in numbers if cell not in text] == []
    assert "…" not in text
    if width >= 80:
        assert max(map(len, text.splitlines())) <= width
        assert re.search("Baseline +Alone +Shuffled +Class-sorted", text)


def test_json_and_csv_are_one_document_of_unrounded_numbers(demo_folder):
    rows = load_results(demo_folder).query(
        "benchmark == 'demo' and label == 'dropout' and split == 'test' and severity == 0"
    )
    expected = pytest.approx(rows.query("checkpoint == 'best'")["nll"].mean(), rel=1e-14)

    tables = json.loads(run(demo_folder, "--format", "json", "--settings"))["tables"]
    [table] = [each for each in tables if (each["benchmark"], each["table"]) == ("demo", "test")]
    assert [row["nll"] for row in table["rows"] if row["label"] == "dropout"] == [expected]

    lines = list(csv.DictReader(io.StringIO(run(demo_folder, "--format", "csv", "--settings"))))
    assert len(lines) == sum(len(each["rows"]) for each in tables)
    [line] = [each for each in lines if (each["table"], each["label"]) == ("test", "dropout")]
    assert float(line["nll"]) == expected
    assert float(line["difference"]) < 0


def test_users_text_stays_text_in_a_terminal(odd):
    for text in (run(odd), run(odd, "--full")):
        assert ODD in " ".join(text.split())
        assert r"line break \x1b[2J \u202e" in " ".join(text.split())


def test_users_text_stays_text_in_markdown(odd):
    tokens = MarkdownIt("commonmark").enable("table").parse(run(odd, "--format", "markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inline} == {"text"}
    assert f"{ODD} (incomplete)" in [each.content for each in inline]


def test_users_text_stays_text_in_a_spreadsheet(odd):
    text = run(odd, "--format", "csv")
    assert {row["label"] for row in csv.DictReader(io.StringIO(text))} == {"none", f"'{ODD}"}
    assert "\x1b" not in text
    assert json.dumps(ODD) in run(odd, "--format", "json")


def test_users_text_stays_text_in_latex(odd):
    assert escape_latex(r"[a]_1 & 5% \input{x} --") == (
        r"{[}a{]}\_1 \& 5\% \textbackslash{}input\{x\} -{}-"
    )
    text = run(odd, "--format", "latex")
    assert escape_latex(ODD) in text
    assert text.isascii()
    for alignment, body in re.findall(r"begin\{tabular\}\{(\w+)\}(.*?)end\{tabular", text, re.S):
        rows = [line for line in body.splitlines() if line.endswith(r"\\")]
        assert {row.count(" & ") + 1 for row in rows} == {len(alignment)}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the path")
def test_pdflatex_compiles_every_kind_of_table(odd, demo_folder):
    options = ([odd], [demo_folder, "--settings"], ["--reported"], [locations.LEADERBOARD])
    tables = "".join(run(*each, "--format", "latex") for each in options)
    assert tables.count(r"\begin{table}") > 52  # the floats that LaTeX can keep waiting
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    Path("paper.tex").write_text(rf"{preamble}{tables}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=batchmode", "paper"]
    status = subprocess.run(command, capture_output=True).returncode
    log = Path("paper.log").read_text(errors="replace")
    assert status == 0, log[-2000:]
    assert "Float too large" not in log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--benchmark", "dmeo"], "no benchmark 'dmeo'. Did you mean 'demo'"),
        (["--by", "top-1"], "no metric 'top-1'. Did you mean 'top1'"),
        (["--by", "mce"], "no metric 'mce'"),
        (["--against", "gc"], "no method 'gc' to compare with. Did you mean 'gch'"),
        (["missing"], "missing: no results here. Run `noisebench run`"),
    ],
)
def test_a_mistake_gets_one_message(demo_folder, arguments, message):
    with pytest.raises(UserError, match=re.escape(message)):
        run(demo_folder, *arguments)


def test_against_applies_to_the_benchmarks_that_have_the_method(demo_folder):
    text = run(demo_folder, "--against", "dropout", "--full")
    assert "demo: NLL scaled against dropout" in text
    assert "adapt: Top-1 against none" in text


def test_the_answer_fits_one_screen(tmp_path, monkeypatch, capsys):
    entries = [
        Entry(seeds=8),
        Entry("gch", skill=2.6, seeds=4),
        Entry("dropblock", skill=2.4, seeds=4),
    ]
    entries += [Entry("dropout", seeds=8), Entry("salt_and_pepper", skill=1.7, seeds=4)]
    entries.append(Entry("linear_transform_optimal", skill=0.3, leak=3, seeds=4))
    options = {"seeds": tuple(range(8)), "looks": (4, 8), "corruptions": [("fog", 3, "generated")]}
    build_results(tmp_path / "results", entries, name="a", **options)
    entries = [
        Entry(method, algorithm=each)
        for each in ("source_only", "bnm")
        for method in ("none", "gch")
    ]
    build_results(tmp_path / "results", entries, name="b", tasks=[("photo", "art")])
    monkeypatch.setenv("COLUMNS", "200")
    print_leaderboard(Path("results"), ["a", "b"])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    assert text.startswith("a: gch (0.1, late) is better than none in NLL scaled, by 0.")
    assert "and so is dropblock (the rest: 2 worse, 1 unclear)" in text
    assert "generated corruptions (1, at severity 3): gch and dropblock are better" in text
    assert "Batch leak: linear_transform_optimal" in text
    assert re.search(r"dropout 8 .* unclear \(\d+\+?\)", text)
    assert "b: No method is shown to be better than none in Top-1: 2 unclear." in text
    assert text.endswith("`noisebench leaderboard --full`, or `noisebench dashboard`.")


def test_each_verdict_in_csv_follows_from_its_interval(tmp_path):
    entries = [
        Entry(name, skill=skill) for name, skill in {"none": 2, "a": 4, "b": 1, "c": 2}.items()
    ]
    build_results(tmp_path, [*entries, Entry(label="again")])
    text = run(tmp_path, "--format", "csv", "--by", "top1", "--bootstrap")
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["verdict"]]
    assert {row["verdict"] for row in rows} == {"better", "worse", "no gain", "unclear"}
    for row in rows:
        low, high = float(row["low"]), float(row["high"])
        assert row["table"] and row["label"] and int(row["seeds"]) == 3
        assert low <= float(row["difference"]) <= high
        undecided = "no gain" if high < 0.005 else "unclear"
        assert row["verdict"] == ("better" if low > 0 else "worse" if high < 0 else undecided)


def test_a_benchmark_that_is_still_searching_says_so(tmp_path):
    search = [Entry(), Entry("gch", 1), Entry("gch", 2, outcomes={1000: "pending"})]
    build_results(tmp_path, [], search=search)
    assert "has not finished for none, gch" in run(tmp_path)
    assert "The search has not finished" in run(tmp_path, "--format", "markdown")


def test_a_matrix_has_one_table_across_its_benchmarks(tmp_path):
    for data, entries in {
        "cats": [Entry(), Entry("gch", skill=4), Entry("dropout", skill=0.2)],
        "dogs": [Entry(), Entry("gch", 2, skill=3.5)],
    }.items():
        cell = {"dataset": data, "model": "small"}
        build_results(tmp_path / data, entries, name=f"m-{data}", matrix="m", matrix_cell=cell)
    folders = tmp_path / "cats", tmp_path / "dogs"
    text = " ".join(run(*folders).split())
    assert text.startswith("m: Of 2 benchmarks, better than none are gch in 2.")
    assert "m-cats" not in text
    means = [
        load_results(each)
        .query("label == 'gch' and split == 'test' and checkpoint == 'best'")["nll_scaled"]
        .mean()
        for each in folders
    ]
    assert "gch {:.3f} better {:.3f} better".format(*means) in text
    assert re.search(r"dropout [\d.]+ worse \(collapsed\) - -", text)
    first = json.loads(run(*folders, "--format", "json"))["tables"][0]
    assert (first["benchmark"], first["table"], len(first["rows"])) == ("m", "matrix", 5 + 3)
    assert [row["times_better"] for row in first["rows"][-3:]] == [2, 0, 0]
    narrowed = run(*folders, "--table", "matrix", "--method", "gch", "--paper", "--format", "latex")
    assert "GCh &" in narrowed and "ropout" not in narrowed
    assert run(*folders, "--benchmark", "m-dogs").startswith("m-dogs: gch (2, late) is better")


def test_a_run_ends_with_its_own_benchmarks(demo_folder, capsys):
    print_leaderboard(demo_folder, ["adapt"])
    text = capsys.readouterr().out
    assert "adapt: " in text
    assert "demo:" not in text


def test_the_command_imports_neither_torch_nor_scipy_stats():
    build_store(Path("results"), runs=12)
    assert aggregate(Path("results"), "scale") == []
    script = """
import sys
from noisebench.cli.leaderboard import leaderboard
leaderboard(full=True)
print(sorted({"torch", "scipy.stats"} & set(sys.modules)))
"""
    text = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    assert "released corruptions (15, at severity 1, 2, 3, 4, 5)" in text
    assert text.endswith("[]\n")

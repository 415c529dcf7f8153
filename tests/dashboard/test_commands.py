import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from noisebench import locations
from noisebench.cli.dashboard import dashboard, report
from noisebench.errors import UserError
from tests.dashboard.conftest import FORMULA, HOSTILE
from tests.synthetic import Entry, build_results

# Streamlit's own command line, up to the moment at which it would listen.
SETTINGS = """
import json, sys
from streamlit import config
from streamlit.web import bootstrap, cli
keys = ["server.address", "browser.gatherUsageStats", "server.allowedHosts"]
bootstrap.run = lambda *_, **__: print(json.dumps([config.get_option(key) for key in keys]))
cli.main(sys.argv[1:])
"""
PRIVATE = ["127.0.0.1", False, ["localhost", "127.0.0.1"]]


def settings_of(arguments, **environment):
    command = [sys.executable, "-c", SETTINGS, *arguments]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"} | environment
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


@pytest.fixture
def streamlit_arguments(monkeypatch):
    def arguments(**options):
        calls = []
        monkeypatch.setattr(os, "execv", lambda _, command: calls.append(command))
        dashboard(**options)
        return calls[0][calls[0].index("run") :]

    return arguments


def test_plain_streamlit_is_private_whatever_the_working_folder_says():
    Path(".streamlit").mkdir()
    Path(".streamlit/config.toml").write_text(
        '[server]\naddress = "0.0.0.0"\n[browser]\ngatherUsageStats = true\n'
    )
    assert settings_of(["run", locations.DASHBOARD / "app.py"]) == PRIVATE


def test_the_command_is_private_whatever_the_environment_says(streamlit_arguments):
    loose = {"STREAMLIT_SERVER_ADDRESS": "0.0.0.0", "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true"}
    assert settings_of(streamlit_arguments(), **loose) == PRIVATE


def test_only_an_explicit_address_opens_it(streamlit_arguments):
    assert settings_of(streamlit_arguments(address="0.0.0.0")) == ["0.0.0.0", False, ["*"]]


def test_a_mistyped_folder_is_refused():
    with pytest.raises(UserError, match="reslts: there is no such folder"):
        dashboard([Path("reslts")])
    with pytest.raises(UserError, match="no results here"):
        report()


def test_a_report_leaves_someone_elses_page_alone(hostile):
    Path("index.html").write_text("mine")
    with pytest.raises(UserError, match="did not write it"):
        report([hostile], Path())
    assert Path("index.html").read_text() == "mine"


def test_the_report_is_whole_offline_plain_and_needs_no_torch(hostile):
    script = (
        "import sys, pathlib; from noisebench.cli.app import app; "
        "app(sys.argv[1:], standalone_mode=False); import dashboard.live; "
        "assert 'torch' not in sys.modules"
    )
    out = Path("mon résumé")
    arguments = ["report", hostile, "--out", out, "--by", "top1"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)

    pages = {path: path.read_text() for path in out.rglob("*.html")}
    assert "by Top-1" in pages[out / "names/leaderboard.html"]
    assert len([path for path in pages if "methods" in path.parts]) == 3
    for path, page in pages.items():
        assert "<script" not in page and "<img src=x" not in page and str(hostile) not in page
        for address in re.findall(r'(?:src|srcset|href)="(?!data:)([^"]*)"', page):
            file, _, anchor = unquote(address).partition("#")
            target = (path.parent / file).resolve()
            assert target.is_relative_to(out.resolve()) and target.exists(), address
            assert not anchor or f'id="{anchor}"' in target.read_text(), address

    charts = {path.stem: ElementTree.parse(path) for path in out.glob("names/charts/*.svg")}
    assert {"differences_top1", "corruptions", "strength", "reliability_clean", "audit"} < {*charts}
    assert FORMULA in charts["differences_top1"].getroot().itertext()

    tables = out / "names/tables"
    labels = {
        row["label"] for row in csv.DictReader((tables / "test.csv").read_text().splitlines())
    }
    assert labels == {"none", HOSTILE, f"'{FORMULA}"}
    assert r"\textbackslash{}input\{y\}" in (tables / "test.tex").read_text()
    assert r"\<img" in (tables / "test.md").read_text()


def test_a_report_for_a_paper_has_each_algorithm_and_only_the_chosen_methods():
    entries = [
        Entry(method, algorithm=algorithm)
        for algorithm in ("source_only", "bnm")
        for method in ("none", "gch", "dropout")
    ]
    build_results(Path("results"), entries, tasks=[("photo", "art")], seeds=(0,), images=16)
    report(method=["gch"], paper=True)
    for algorithm in ("source_only", "bnm"):
        assert f"with {algorithm}</h3>" in Path("report/demo/sweeps.html").read_text()
        chart = Path(f"report/demo/charts/strength_{algorithm}.svg")
        words = set(ElementTree.parse(chart).getroot().itertext())
        assert "GCh" in words and not {"Dropout", "dropout"} & words
        assert chart.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    table = Path("report/demo/tables/tasks.tex").read_text()
    assert "BNM & GCh" in table and "ropout" not in table

"""The real command and a real browser. One server serves every test, which fills its folders."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from noisebench import load_results
from noisebench.cli.dashboard import report
from noisebench.results.metrics import ALEXNET_ERRORS
from tests.dashboard import situations
from tests.dashboard.browsing import CHROMIUM, chromium, open_page, serve, settle
from tests.dashboard.conftest import HOSTILE
from tests.dashboard.crowd import IMAGENET_C, METHODS, TWELVE_TASKS
from tests.dashboard.situations import DAMAGEABLE, PAIR, PAPER, SMALL
from tests.synthetic import Entry, build_results

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH"),
    pytest.mark.xdist_group("browser"),
]
slow = pytest.mark.slow
MARKS = "[data-testid=stVegaLiteChart] .role-mark path"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "mes résultats"
    for name in ("mine", "theirs"):
        (folder / name).mkdir(parents=True)
    (folder / "dashboard.py").write_text("raise SystemExit('a file of the user was imported')")
    with serve(folder / "mine", "theirs", cwd=folder) as address, chromium() as browser:
        yield folder, address, browser.new_context(viewport={"width": 1280, "height": 1000})


@pytest.fixture
def site(server):
    """A tab and the server's folders, which are empty. No page may fail or reach out."""
    folder, address, context = server
    tab, errors, requests = context.new_page(), [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    folders = {name: folder / name for name in ("mine", "theirs", "leaderboard")}
    for each in folders.values():
        shutil.rmtree(each, ignore_errors=True)
    yield SimpleNamespace(
        tab=tab, address=address, open=lambda page: open_page(tab, f"{address}/{page}"), **folders
    )
    assert tab.get_by_test_id("stException").all_inner_texts() == []
    assert (errors, tab.evaluate("window.hit")) == ([], None)
    ours = (address, "data:", "blob:", "file:")
    assert [each for each in requests if not each.startswith(ours)] == []
    tab.close()


@pytest.fixture
def demo(site, demo_folder):
    shutil.copytree(demo_folder / "benchmarks", site.mine / "benchmarks")
    return load_results(demo_folder).query("split == 'test' and status == 'ok'")


def pick(tab, label, option):
    tab.get_by_role("combobox", name=label).click()
    tab.get_by_role("option", name=option, exact=True).click()


def go_to(tab, title):
    tab.get_by_role("link", name=title, exact=True).click()
    expect(tab.locator(".nb-masthead h1")).to_have_text(title)
    settle(tab)


def see(tab, text):
    expect(tab.locator(".nb").filter(has_text=text).first).to_be_attached()
    settle(tab)


def download(tab, title, place=0):
    with tab.expect_download() as file:
        tab.get_by_role("button", name=title).nth(place).click()
    return file.value.path()


def test_back_returns_to_the_view_before(site):
    build_results(site.mine, PAIR, **SMALL)
    tab = site.tab
    site.open("?benchmark=demo")
    entries = tab.evaluate("history.length")
    pick(tab, "Baseline", "gch")
    see(tab, "against gch")
    go_to(tab, "Runs")
    expect(tab).to_have_url(f"{site.address}/runs?benchmark=demo&against=gch")
    assert tab.evaluate("history.length") == entries + 2
    tab.go_back()
    see(tab, "against gch")
    tab.go_back()
    see(tab, "against none")
    expect(tab).to_have_url(f"{site.address}/?benchmark=demo")
    tab.go_forward()
    see(tab, "against gch")


def test_the_first_runs_appear_and_a_cell_leads_to_its_evidence_with_names_as_text(site, hostile):
    tab = site.tab
    site.open("")
    expect(tab.get_by_text("You have no results")).to_be_in_viewport()
    shutil.copytree(hostile / "benchmarks", site.mine / "benchmarks")
    see(tab, HOSTILE)
    expect(tab.get_by_text("You have no results")).to_have_count(0)
    cell = tab.locator("tr", has_text="=1+1").first.locator("td").nth(2)
    verdict, difference = cell.inner_text().rsplit(maxsplit=1)
    cell.get_by_role("link").click()
    see(tab, "Top-1 against none")
    _, its_verdict, _, found, _ = tab.locator("tbody tr").first.locator("td").all_inner_texts()
    assert float(found) == pytest.approx(float(difference), abs=0.0006)
    assert its_verdict.startswith(verdict)
    assert download(tab, "PDF").read_bytes().startswith(b"%PDF")


@slow
def test_every_page_on_real_results(site, tiny_results):
    rows = load_results(tiny_results).query("split == 'test'")
    tiny = rows.query("benchmark == 'tiny' and checkpoint == 'best'")

    def top1(rows, query):
        by_seed = rows.query(query).groupby("seed")["top1"].mean()
        return f"{by_seed.mean():.3f}±{by_seed.std():.3f}"

    clean = top1(tiny, "label == 'none' and severity == 0")
    known = {
        "Corruptions": top1(tiny, "label == 'none' and severity > 0"),
        "Sweeps": top1(tiny, "strength == 1 and stage == 'mid' and severity == 0"),
        "Cost": "The cheapest first",
        "Calibration": clean,
        "Uncertainty": "Failure AUROC against none",
        "Audit": top1(tiny, "batching == 'class_sorted'"),
        "Runs": tiny.query("label == 'none' and seed == 0")["run_id"].iloc[0],
    }
    shutil.copytree(tiny_results, site.mine)
    tab = site.tab
    site.open("leaderboard?benchmark=tiny")
    assert clean.replace("±", r"$\pm$") in download(tab, "LaTeX").read_text()
    for title, text in known.items():
        go_to(tab, title)
        see(tab, text)
        expect(tab.locator(MARKS).first).to_be_attached()
    go_to(tab, "Export")
    assert r"Top-1 (\%)" in download(tab, "LaTeX").read_text()
    go_to(tab, "Methods")
    expect(tab.locator("img[alt^='gch: channel 1, after']")).to_be_attached()
    tab.get_by_role("link", name="gch", exact=True).click()
    see(tab, "On each benchmark")
    go_to(tab, "Adaptation")
    see(tab, top1(rows, "algorithm == 'bnm' and label == 'dropout'"))


@slow
def test_an_absent_benchmark_and_a_namesake_that_appears_are_noted(site):
    build_results(site.theirs, PAIR, **SMALL)
    tab = site.tab
    site.open("leaderboard?benchmark=gone")
    see(tab, "there is no 'gone' here. This is demo.")
    site.open("leaderboard?benchmark=demo")
    build_results(site.mine, [Entry(), Entry("gch", source="edited")], **SMALL)
    see(tab, "2 benchmarks are called demo: demo (mine), demo (theirs).")
    with tab.expect_download() as file:
        tab.get_by_role("button", name="LaTeX").first.click()
    assert file.value.suggested_filename == "demo_mine_test.tex"
    assert r"\caption{demo (mine): " in file.value.path().read_text()
    go_to(tab, "Runs")
    expect(tab).to_have_url(f"{site.address}/runs?benchmark=demo+%28mine%29")


@slow
def test_the_first_runs_take_a_published_benchmarks_place(site):
    site.open("")
    go_to(site.tab, "Leaderboard")
    see(site.tab, "(published)")
    build_results(site.mine, PAIR, **SMALL)
    expect(site.tab.locator(".nb-heading h2")).to_have_text("demo")


@slow
def test_entries_in_the_working_folder_are_shown_with_credit_and_mark(site):
    build_results(site.mine, PAIR, **SMALL)
    situations.publish(site.mine, site.leaderboard / "first", "Ada")
    situations.publish(site.mine, site.leaderboard / "second", "Grace")
    site.open("leaderboard?benchmark=demo")
    see(site.tab, "gch published")
    for title in ("CSV", "Markdown", "LaTeX"):
        text = download(site.tab, title).read_text()
        assert "published" in text and "first, by Ada; second, by Grace" in text


@slow
@pytest.mark.parametrize("file", DAMAGEABLE)
def test_a_damaged_file_is_named_and_the_rest_is_shown(site, file):
    path = situations.damage(site.mine, site.theirs, file)
    site.open(DAMAGEABLE[file])
    see(site.tab, f"{path.parent.name}/{file}: not")
    see(site.tab, "gch")
    expect(site.tab.locator(f"{MARKS}, article").first).to_be_attached()


@slow
def test_runs_show_hidden_failures_and_a_killed_jobs_log(site):
    folder = situations.kill(site.mine)
    site.open("runs?method=cutout")
    see(site.tab, "seed 0 diverged")
    expect(site.tab.locator("tr", has_text="its job died")).to_contain_text(f"{folder.run_id}.log")


@slow
def test_metric_and_severity_reach_the_tables_and_downloads(site, demo):
    tab = site.tab
    site.open("audit?benchmark=demo")
    pick(tab, "Metric", "NLL raw")
    see(tab, "Batch audit, clean NLL raw")
    leaky = demo.query("batching == 'class_sorted'")["nll"].mean()
    assert f"{leaky:.3f}±" in download(tab, "Markdown").read_text()
    go_to(tab, "Corruptions")
    pick(tab, "Metric", "NLL raw")
    see(tab, "NLL raw against none")
    pick(tab, "Severity", "5")
    see(tab, "at severity 5)")
    nll = demo.query("severity == 5").groupby("label")["nll"].mean()
    assert f"{nll.dropout - nll.none:+.4f}" in download(tab, "Markdown", 1).read_text()


@slow
def test_papers_say_what_was_really_run(site):
    situations.run_paper_suite(site.mine, PAPER, dataset="digits")
    situations.run_paper_suite(site.theirs, "shorter", epochs=2)
    site.open("papers?suite=gch_table11")
    see(site.tab, f"{PAPER} is left out. It ran resnet18.tv_in1k from scratch on digits")
    see(site.tab, "shorter differs from the paper's suite: epochs 2 (not 40)")
    expect(site.tab.locator("tr", has_text="GCh in shorter")).to_contain_text("diverged")


@slow
@pytest.mark.parametrize("page", ["sweeps", "corruptions"])
def test_a_collapsed_method_squeezes_no_other(site, page):
    entries = [Entry(), Entry("gch", skill=2.2), Entry("dropout", skill=1.9), Entry("sam", skill=0)]
    build_results(site.mine, entries, seeds=(0, 1), corruptions=[("fog", 1, "generated")])
    site.open(page)
    points = site.tab.get_by_test_id("stVegaLiteChart").first.locator(".role-mark.mark-symbol path")
    heights = [each.bounding_box()["y"] for each in points.all()]
    assert len(heights) == (2 if page == "sweeps" else 4) and max(heights) - min(heights) > 100


@slow
@pytest.mark.parametrize("width", [390, 1280])
def test_columns_and_panels_are_within_reach_and_names_stay(site, width):
    entries = [
        Entry(name, algorithm=each)
        for each in ("source_only", "bnm")
        for name in ("none", "gch", "sam")
    ]
    build_results(site.mine, entries, tasks=TWELVE_TASKS, **SMALL)
    tab = site.tab
    tab.set_viewport_size({"width": width, "height": 1000})
    site.open("adaptation")
    see(tab, "Adapting gains most on")
    see(tab, "Gain in Top-1 over source_only, by task")
    table = tab.locator(".nb-table").first
    table.scroll_into_view_if_needed()
    expect(table.get_by_text("More columns")).to_be_visible()
    expect(table.get_by_role("columnheader", name="Average")).to_be_in_viewport(ratio=0.95)
    table.locator(".nb-scroll").evaluate("each => each.scrollLeft = each.scrollWidth")
    for header in ("Method", "sketch → cartoon"):
        expect(table.get_by_role("columnheader", name=header)).to_be_in_viewport(ratio=0.95)
    go_to(tab, "Calibration")
    panels = [each.bounding_box() for each in tab.locator("svg.marks").all()]
    assert len(panels) == 6 and all(each["x"] + each["width"] <= width for each in panels)
    assert tab.locator("svg.marks .role-axis-label text").first.bounding_box()["height"] >= 10


@slow
def test_no_row_of_a_long_table_is_hidden(site):
    entries = [
        Entry(name, algorithm=each)
        for each in ("source_only", "bnm")
        for name in ("none", *METHODS)
    ]
    build_results(site.mine, entries, tasks=TWELVE_TASKS[:1], **SMALL)
    site.open("adaptation")
    table = site.tab.locator(".nb-scroll").first
    expect(table.locator("tbody tr")).to_have_count(len(entries))
    assert table.evaluate("each => each.scrollHeight - each.clientHeight") == 0


@slow
def test_a_card_shows_the_chosen_options(site):
    situations.two_sets_of_options(site.mine)
    site.open("methods")
    expect(site.tab.locator("article").last).to_contain_text("beta=7")


@slow
def test_mce_and_adaptation_by_class_are_shown(site):
    build_results(site.mine, PAIR, images=8, seeds=(0,), corruptions=IMAGENET_C, mce=True)
    by_class = {"score": "mean_class_accuracy", "tasks": [("drawn", "real")], "name": "visda"}
    build_results(site.theirs, [Entry(), Entry(algorithm="bnm")], images=20, **by_class)
    rows = load_results(site.mine).query("label == 'gch' and severity > 0")
    top1 = rows.groupby("corruption")["top1"].mean()
    site.open("corruptions?benchmark=demo")
    see(site.tab, f"{sum((1 - top1[name]) / n for name, n in ALEXNET_ERRORS.items()) / 15:.3f}")
    see(site.tab, "released corruptions (15, at severity 1, 2, 3, 4, 5)")
    accuracy = load_results(site.theirs).query("algorithm == 'bnm' and split == 'test'")
    site.open("adaptation?benchmark=visda")
    line = site.tab.locator("tr", has_text="bnm").first
    expect(line.locator("td").nth(1)).to_contain_text(
        f"{accuracy['mean_class_accuracy'].mean():.3f}"
    )


@slow
def test_the_report_reads_on_a_phone_and_sweeps_each_algorithm(site, demo):
    report([site.mine])
    tab = site.tab
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(Path("report/index.html").absolute().as_uri())
    tab.locator("tr", has_text="gch").first.locator("td").nth(2).get_by_role("link").click()
    expect(tab.get_by_role("table", name="Top-1 against none").first).to_be_in_viewport()
    tab.goto(Path("report/adapt/sweeps.html").absolute().as_uri())
    for algorithm in ("source_only", "bnm"):
        chart = tab.locator(f"img[alt$='with {algorithm}']").first
        assert 0.9 < chart.evaluate("each => each.width / each.naturalWidth") <= 1
    assert tab.evaluate("document.documentElement.scrollWidth") == 390

import shutil
from pathlib import Path

import pytest
import torch

from noisebench import versions
from noisebench.errors import UserError
from noisebench.noise import create_noise, find_method, list_methods, load_method

ONE = torch.ones(1, 1, 1, 1)
STORE = Path("store")


def test_built_ins_come_first_then_plugins(plugin):
    plugin("mine", '"""Two\nlines.\n\nMore."""')
    Path("plugins/._mine.py").write_bytes(b"\0\5\x16\7")
    methods, broken = list_methods()
    assert [method.builtin for method in methods] == [True] * len(versions.METHODS) + [
        False
    ] and not broken
    assert (methods[0].name, methods[-1].description) == ("none", "Two lines.")


def test_an_edit_of_the_same_length_is_seen_at_once(plugin):
    for factor in (2, 3):
        plugin("mine", f"def perturb(self, x): return x * {factor}")
        assert create_noise("mine")(ONE) == factor
    assert not list(Path().rglob("*.pyc"))


def test_a_job_runs_the_text_that_was_resolved(plugin):
    plugin("mine", "def perturb(self, x): return x * 2")
    method = find_method("mine")
    plugin("mine", "def perturb(self, x): return x * 3")
    method.snapshot(STORE)
    Path("plugins/trap.py").write_text("open('ran', 'w')")
    loaded = load_method("mine", method.source, STORE)
    assert loaded.create(None, {})(ONE) == 2 and loaded.source == method.source
    assert load_method("gch", "v1", STORE).builtin
    assert not Path("ran").exists()


def test_another_version_of_a_built_in_is_refused():
    with pytest.raises(UserError, match="'gch' at version v0"):
        load_method("gch", "v0", STORE)


def test_a_plugin_that_builds_on_another_does_not_claim_it(plugin):
    plugin("base")
    alone = find_method("base").source
    Path("plugins/about.py").write_text(
        "from noisebench import register\nfrom base import Mine\n"
        "@register('derived')\nclass Derived(Mine): pass\n"
    )
    derived = find_method("derived").source
    assert find_method("base").source == alone != derived
    plugin("base", "def perturb(self, x): return x * 5")
    assert find_method("derived").source != derived
    assert create_noise("derived")(ONE) == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("def f(:", "SyntaxError"),
        ("return", "SyntaxError"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("import sys; sys.exit(0)", "exits"),
        ("import noisebench; noisebench.register('x')(int)", "subclass of noisebench.Noise"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_nothing_else(plugin, text, cause):
    plugin("mine")
    Path("plugins/bad.py").write_text(f"# first\n{text}\n")
    (broken,) = list_methods()[1]
    assert (broken.file.name, broken.line) == ("bad.py", 2) and cause in broken.cause
    assert find_method("mine").name == "mine" and find_method("gch").builtin
    with pytest.raises(UserError, match=r"(?s)unknown method 'bad'.*bad\.py, line 2"):
        find_method("bad")


def test_two_methods_cannot_share_a_name(plugin):
    shutil.copy(plugin("mine"), "plugins/mine copy.v2.py")
    plugin("gch", file="plugins/shadow.py")
    with pytest.raises(UserError, match=r"mine copy\.v2\.py, line 3 and .*mine\.py, line 3"):
        find_method("mine")
    with pytest.raises(UserError, match=r"gch\.py, line \d+ and .*shadow\.py"):
        create_noise("gch")
    methods, broken = list_methods()
    assert len(methods) == len(versions.METHODS) and len(broken) == 3


def install(monkeypatch, package, target):
    site = Path("site").absolute()
    (info := site / f"{package}-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[noisebench.methods]\n{package} = {target}\n")
    monkeypatch.syspath_prepend(site)


@pytest.mark.parametrize(("package", "target"), [("lab_a", "lab_a.noise:Mine"), ("lab_b", "lab_b")])
def test_an_installed_package(plugin, monkeypatch, package, target):
    body = f"def perturb(self, x):\n    from {package}.factor import FACTOR\n    return x * FACTOR"
    folder = plugin("packaged", body, file=f"site/{package}/noise.py").parent
    (folder / "__init__.py").write_text("from . import noise\nimport unrelated\n")
    (folder / "factor.py").write_text("FACTOR = 2")
    Path("site/unrelated.py").touch()
    install(monkeypatch, package, target)

    method = find_method("packaged")
    method.snapshot(STORE)
    assert not list(STORE.rglob("unrelated.py"))
    (folder / "factor.py").write_text("FACTOR = 3")
    assert find_method("packaged").source != method.source
    assert create_noise("packaged")(ONE) == 3
    assert load_method("packaged", method.source, STORE).create(None, {})(ONE) == 2


def test_an_entry_point_that_leads_nowhere(monkeypatch):
    install(monkeypatch, "lab_c", "lab_c.gone")
    (broken,) = list_methods()[1]
    assert "entry point 'lab_c'" in str(broken)


def test_a_plugin_compiles(plugin):
    file = plugin("mine", "def perturb(self, x): return halving.of(x)")
    file.write_text(f"import halving\n{file.read_text()}")
    Path("plugins/halving.py").write_text("def of(x): return x / len([1, 2])")
    assert torch.compile(create_noise("mine"), backend="eager", fullgraph=True)(ONE) == 0.5


def test_a_plugin_keeps_a_name_that_was_built_in_later(plugin):
    assert find_method("mixstyle").builtin
    file = plugin("mixstyle", file="plugins/mine.py")
    assert not find_method("mixstyle").builtin
    usable, broken = list_methods()
    assert [method.name for method in usable].count("mixstyle") == 1 and not broken
    # The built-in one must not run in its place while the file has a mistake.
    file.write_text(file.read_text() + "1 +")
    with pytest.raises(UserError, match=r"(?s)does not load.*mine\.py"):
        find_method("mixstyle")

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from noisebench.errors import UserError
from noisebench.sources.importer import import_source
from noisebench.sources.reading import read_source
from noisebench.sources.snapshots import read_snapshot, write_snapshot

STORE = Path("store")
PROJECT = {
    "main.py": "import helper\ndef late():\n    import parts.deep\n    return parts.deep.VALUE\n",
    "helper.py": "from . import leaf\nVALUE = leaf.VALUE  # é\n",
    "leaf.py": "VALUE = 1\n",
    "parts/deep.py": "from .deeper import VALUE\n",
    "parts/deeper/__init__.py": "VALUE = 2\n",
    "other.py": "VALUE = 3\n",
}


def source_id(file):
    return read_source(file).id


def load_file(file):
    return import_source(read_source(file))


def snapshot(file, store):
    write_snapshot(store, source := read_source(file))
    return source.id


def load_snapshot(store, source):
    return import_source(read_snapshot(store, source))


def write(folder, files):
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return Path(folder, "main.py")


@pytest.mark.parametrize("edited", PROJECT)
def test_an_edit_changes_the_ids_of_the_files_that_import_it(edited):
    main, other = write("a", PROJECT), Path("a/other.py")
    before = source_id(main), source_id(other)
    write("a", {edited: PROJECT[edited] + "EDITED = True\n"})
    changed = source_id(main) != before[0], source_id(other) != before[1]
    assert changed == (edited != "other.py", edited == "other.py")


def test_a_copy_saved_on_windows_has_the_same_id():
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in PROJECT.items()}
    copy = write("b/my files", windows)
    assert source_id(copy) == source_id(write("a", PROJECT))
    assert load_file(copy).helper.VALUE == 1


def test_a_snapshot_outlives_its_files():
    source = snapshot(write("a", PROJECT), STORE)
    shutil.rmtree("a")
    module = load_snapshot(STORE, source)
    assert (module.helper.VALUE, module.late()) == (1, 2)
    assert source_id(STORE / source / "main.py") == source
    assert not (STORE / source / "other.py").exists()


def test_an_edited_snapshot_is_refused_until_it_is_taken_again():
    main = write("a", PROJECT)
    source = snapshot(main, STORE)
    (STORE / source / "leaf.py").write_text("VALUE = 9")
    for wanted in (source, "0" * 16):
        with pytest.raises(UserError, match="missing or was edited"):
            load_snapshot(STORE, wanted)
    assert load_snapshot(STORE, snapshot(main, STORE)).helper.VALUE == 1


def test_each_file_gets_its_own_helper():
    path = list(sys.path)
    first = load_file(write("a", PROJECT))
    second = load_file(write("b", PROJECT | {"leaf.py": "VALUE = 7"}))
    assert (first.helper.VALUE, second.helper.VALUE) == (1, 7)
    assert "helper" not in sys.modules and sys.path == path


def test_libraries_are_not_shadowed():
    write("a", {"yaml.py": "import yaml, random, pytest", "random.py": "1 / 0", "pytest/x.txt": ""})
    module = load_file(Path("a/yaml.py"))
    assert module.yaml.safe_load("1") == 1 and module.random.random and module.pytest is pytest


@pytest.mark.parametrize(
    "line",
    [
        "from lab.leaf import VALUE",
        "from lab import VALUE",
        "from . import VALUE",
        "import lab.leaf; VALUE = lab.leaf.VALUE",
    ],
)
def test_a_folder_that_is_used_as_a_package(line):
    package = {"main.py": line, "__init__.py": "from .leaf import VALUE"}
    sources = [
        snapshot(write("lab", package | {"leaf.py": f"VALUE = {value}"}), STORE) for value in (1, 2)
    ]
    assert [load_snapshot(STORE, source).VALUE for source in sources] == [1, 2]


def test_circular_imports_and_dataclasses():
    main = "import dataclasses, helper\n@dataclasses.dataclass\nclass Point:\n    x: 'int'"
    module = load_file(write("a", {"main.py": main, "helper.py": "import main"}))
    assert module.helper.main is module and module.Point(1).x == 1


@pytest.mark.parametrize(
    ("helper", "message"),
    [
        (b"\nx = (", r"helper\.py, line 2: SyntaxError"),
        (b"import json\n\njson.loads('')", r"helper\.py, line 3: JSONDecodeError"),
        (b"raise SystemExit", r"helper\.py, line 1: it exits"),
        (b"from . import gone", r"helper\.py, line 1: ImportError: .*'gone' from 'a'"),
        ("x = 1".encode("utf-16"), r"helper\.py: not UTF-8"),
        ("\n\n# é".encode("latin-1"), r"helper\.py: not UTF-8"),
    ],
)
def test_faults_name_the_file_and_line(helper, message):
    main = write("a", PROJECT)
    Path("a/helper.py").write_bytes(helper)
    with pytest.raises(UserError, match=message):
        load_file(main)


def test_a_missing_file():
    with pytest.raises(UserError, match=r"gone\.py: No such file"):
        source_id(Path("gone.py"))


def test_torch_is_not_imported():
    modules = ["entropy", "cli.methods", "cli.entropy"]
    imports = "; ".join(f"import noisebench.{module}" for module in modules)
    code = f"import sys; {imports}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

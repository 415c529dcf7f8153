import subprocess
import sys
from pathlib import Path

import pytest

from noisebench.data.fetch import register_copy
from noisebench.data.prepare import prepare
from noisebench.errors import UserError
from noisebench.suite.manifest import (
    find_manifest,
    imagenet_ids,
    shipped_manifest,
    shipped_manifests,
)
from tests.data.helpers import counts, split_files
from tests.standins import STANDINS, write_files, write_standin

EMBEDDED = {"fashion_mnist_small": 5_000_000, "fashion_mnist_1k": 2_700_000, "digits": 1_500_000}


def test_every_download_has_a_standin():
    assert set(shipped_manifests()) == {*STANDINS, *EMBEDDED}


@pytest.mark.parametrize("name", shipped_manifests())
def test_a_shipped_manifest_is_credited_and_checksummed(name):
    manifest = find_manifest(name, Path())
    assert manifest.name == name and manifest.credit and manifest.licence and manifest.counts
    if not manifest.files or not all(file.md5 or file.sha256 for file in manifest.files):
        assert "checked by its counts" in shipped_manifests()[name].read_text()
    if manifest.corruptions:
        released = shipped_manifest(manifest.corruptions)
        assert released.corrupted and released.classes == manifest.classes
        assert released.counts["test"] == manifest.counts["test"]
    if name in EMBEDDED:
        assert sum(file.stat().st_size for file in manifest.path.iterdir()) <= EMBEDDED[name]


def test_imagenet_ids_are_sorted_and_whole():
    assert imagenet_ids() == tuple(sorted(set(imagenet_ids()))) and len(imagenet_ids()) == 1000
    assert (imagenet_ids()[0], imagenet_ids()[-1]) == ("n01440764", "n15075141")


@pytest.mark.parametrize(
    ("reference", "name"),
    [
        ("data/my set", "my set"),
        ("data\\my set\\", "my set"),
        ("data/my set/", "my set"),
        ("data/v1.2.tar.gz", "v1.2"),
        ("hf:owner/set@main", "owner_set"),
    ],
)
def test_a_name_holds_no_path(reference, name, tmp_path):
    write_files(tmp_path / "suites/data", {"my set/x": b"", "v1.2.tar.gz": b""})
    assert find_manifest(reference, tmp_path / "suites").name == name


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("cifar-10", "Did you mean 'cifar10'"),
        ("data/flowrs", "does not exist. Did you mean 'flowers'"),
        ("hf:cifar10", "Write hf:OWNER/NAME"),
        ("", "no shipped data set"),
    ],
)
def test_a_wrong_reference_gets_a_suggestion(reference, message):
    Path("data/flowers").mkdir(parents=True)
    with pytest.raises(UserError, match=message):
        find_manifest(reference, Path())


def test_a_folder_with_a_shipped_name_is_never_passed_over():
    folder = write_standin("pets", Path())
    with pytest.raises(UserError, match=r"both a shipped data set and .*'\./pets'"):
        find_manifest("pets", Path())
    assert find_manifest("./pets", Path()).path == folder.absolute()
    register_copy(shipped_manifest("pets"), "pets", partial=True)
    assert find_manifest("pets", Path()) == shipped_manifest("pets")


def test_a_users_manifest_saved_on_windows():
    write_files(Path("project/images/set"), split_files())
    text = "\ufeffpath: images\\set\r\nflip: false\r\ncounts: {train: 30, test: 9}\r\n"
    Path("project/insects.yml").write_bytes(text.encode())
    dataset = prepare(find_manifest("project/insects.yml", Path()))
    assert (dataset.name, dataset.flip, dataset.complete) == ("insects", False, True)
    assert counts(dataset)["test"] == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pth: x", "unknown key 'pth'. Did you mean 'path'"),
        ("flip: false", "does not say where the data is"),
        ("path: x\nclasses: [a, a]", "gives one name twice"),
        ("path: x\nclasses: gone.txt", "cannot read 'gone.txt'"),
        ("files: [{name: ../x.tar, url: 'https://example.org/x'}]", r"files\[0\].name"),
        ("files: [{name: x.tar, url: 'file:///x'}]", r"files\[0\].url"),
        ("path: x\nname: ../x", "name:"),
    ],
)
def test_a_fault_in_a_manifest_is_named(text, message):
    Path("set.yaml").write_text(text)
    with pytest.raises(UserError, match=f"set.yaml: .*{message}"):
        find_manifest("set.yaml", Path())


def test_nothing_heavy_is_imported():
    code = """
import sys
import noisebench.suite.manifest, noisebench.cli.data
assert not {"numpy", "pyarrow", "PIL"} & set(sys.modules)
import noisebench.data.fetch, noisebench.data.prepare
assert not {"torch", "timm", "datasets", "requests", "scipy", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)

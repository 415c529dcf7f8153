"""What the image is named by, and what is bound into it. real/apptainer.sh runs it."""

import os
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest

from noisebench import locations
from workflow import binds
from workflow.image import Image


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


@pytest.fixture
def bound(tmp_path):
    def bound(paths):
        paths = list(paths)
        folders = binds.folders_to_bind(chain(paths, *map(binds.links_under, paths)))
        return {str(folder.relative_to(tmp_path)) for folder in folders}

    return bound


def test_only_what_goes_into_the_image_changes_its_name(monkeypatch):
    plain = Image().name
    write(Path("plugins/mine.py"), "# a method")
    assert Image().name == plain
    write(Path("plugins/requirements.txt"), "einops\n")
    extended = Image().name
    monkeypatch.setenv("NOISEBENCH_BASE_IMAGE", "another.sif")
    assert len({plain, extended, Image().name}) == 3


def test_an_index_for_another_build_of_torch_goes_into_the_image(monkeypatch):
    usual = Image()
    monkeypatch.setenv("NOISEBENCH_TORCH_INDEX", "file:///wheels")
    assert Image().name != usual.name
    assert b"--extra-index-url file:///wheels" in Image().recipe["extra.txt"].splitlines()


def test_paths_are_followed_through_suites_and_manifests(tmp_path, bound):
    write(tmp_path / "suites/all.yaml", "include: [../more/one]")
    write(
        tmp_path / "more/one.yaml",
        "extends: ../base/parent.yml\nmodel: ../code/net.py:build\nextra_tests: ..\\extra\n"
        "description: ../private",
    )
    write(tmp_path / "base/parent.yml", "dataset: ../sets/m.yaml\nweights: ../w/a.safetensors")
    write(tmp_path / "sets/m.yaml", f"path: {tmp_path}/disk/pets\ncorruptions: ../missing")
    for file in ("code/net.py", "extra/a.png", "w/a.safetensors", "disk/pets/a.png", "private/a"):
        write(tmp_path / file)
    expected = {"suites", "more", "base", "code", "extra", "sets", "w", "disk/pets"}
    assert bound(binds.named_by_suite("suites/all")) == expected


def test_a_faulty_suite_is_left_for_the_first_job_to_report(tmp_path, bound):
    write(tmp_path / "a/circle.yaml", "extends: ../b/circle\ninclude: [broken, 7, {a: b}]")
    write(tmp_path / "b/circle.yaml", "extends: ../a/circle")
    write(tmp_path / "a/broken.yaml", "dataset: [")
    assert bound(binds.named_by_suite("a/circle")) == {"a", "b"}


def test_every_hop_of_a_link_is_bound(tmp_path, bound):
    write(tmp_path / "blobs/0")
    link(tmp_path / "snapshot/cat.png", "../blobs/0")
    link(tmp_path / "classes/cat/1.png", tmp_path / "snapshot/cat.png")
    link(tmp_path / "disk/data/train", tmp_path / "classes")
    link(tmp_path / "disk/data/loop", "loop")
    link(tmp_path / "home/scratch", tmp_path / "disk")
    write(tmp_path / "cache/locations/imagenet", f"{tmp_path}/home/scratch/data\n")
    found = bound(binds.recorded_copies(tmp_path / "cache"))
    assert found == {"home", "disk", "classes", "snapshot", "blobs"}


def test_a_thousand_linked_folders_are_one_bind(tmp_path, bound):
    for number in range(1000):
        link(tmp_path / f"data/{number}", write(tmp_path / f"whole/{number}/a.png").parent)
    assert bound([tmp_path / "data"]) == {"data", "whole"}


def test_a_name_that_the_list_cannot_hold_is_bound_through_its_parent(tmp_path, bound):
    assert bound([write(tmp_path / "disk/cats, dogs/a.png")]) == {"disk"}


def test_the_images_own_folders_are_never_hidden():
    paths = [Path("/"), Path("/usr"), Path("/etc/passwd")]
    assert binds.folders_to_bind(paths) == [Path("/etc/passwd").resolve()]


def test_a_container_can_import_noisebench_and_nothing_else_of_the_hosts(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
    image = Image()
    image.set_environment("quick", Path("results"), "cuda")
    prefix = image.program.upper()
    assert os.environ[f"{prefix}_NV"] == "1"
    assert os.environ[f"{prefix}ENV_HF_HOME"] == str(tmp_path / "home/.cache/huggingface")
    code = (
        "from importlib.metadata import distributions; from noisebench.locations import SNAKEFILE;"
        "print(SNAKEFILE, *(each.name for each in distributions()))"
    )
    environment = {"PYTHONPATH": os.environ[f"{prefix}ENV_PYTHONPATH"]}
    said = subprocess.check_output([sys.executable, "-S", "-c", code], env=environment, text=True)
    assert said == f"{locations.SNAKEFILE} noisebench\n"

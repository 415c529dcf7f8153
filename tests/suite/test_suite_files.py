from pathlib import Path

import pytest

from noisebench.errors import UserError
from noisebench.suite.loading import load_suites

CLEAN = """\
dataset: fashion_mnist_small
recipe: {epochs: 3, lr: 0.001}
methods:
  - {name: gch, strengths: [0.1, 0.5], stages: [late], label: café}
"""


def load(text, name="s.yaml", **options):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_suites(name, **options)


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.001", "1e-3").replace("0.1,", "1e-1,"),
        CLEAN.replace("[late]", "late"),
        CLEAN.replace("0.5]", "0.5, 0.5]"),
        CLEAN + "seeds:\ncorruptions: none\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(typed):
    assert load(typed)[0].suite.model_dump() == load(CLEAN)[0].suite.model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "seed: [1]", "unknown key 'seed'. Did you mean 'seeds'"),
        (CLEAN.replace("epochs", "epoch"), "recipe: unknown key 'epoch'. Did you mean 'epochs'"),
        (CLEAN.replace("strengths", "strength"), r"methods\[0\]: .*Did you mean 'strengths'"),
        (CLEAN + "methods: [dropout]", "line 5: .*'methods' is given twice"),
        (CLEAN.replace("  - {", "\t- {"), "line 4: not valid YAML"),
        (CLEAN.replace("recipe: ", "recipe:\xa0"), "line 2: has a no-break space"),
        (CLEAN.replace("0.001", "-1"), "recipe.lr: input should be greater than 0"),
        (CLEAN.replace("0.001", ".nan"), "recipe.lr: .*finite"),
        (CLEAN.replace("0.001", "0,001"), "decimal comma"),
        (CLEAN.replace("epochs: 3", "epochs: yes"), "`epochs` takes a number"),
        (CLEAN.replace("epochs: 3", "epochs: 0"), "trains nothing"),
        (CLEAN.replace("label: café", "label: none"), "is the baseline's"),
        (CLEAN.replace("label: café", "test_samples: 4"), "active: both"),
        (CLEAN.replace("label: café", "recipe: {image_size: 64}"), "score this entry differently"),
        (CLEAN.replace("label: café", "recipe: {mixupp: 1}"), "Did you mean 'mixup'"),
        (CLEAN + "  - {name: dropout, label: café}", "stands for different things"),
        (CLEAN + "corruptions: [fogg]", "Did you mean 'fog'"),
        (CLEAN + "corruptions: {severities: [6]}", "less than or equal to 5"),
        (CLEAN + "include: s", "leads back to itself"),
        (CLEAN + "extends: quik", "Did you mean 'quick'"),
        ("methods: [gch]", "'dataset' is required"),
        ("", "expected `key: value` lines"),
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ("a: &a [*a]", "aliases"),
        (CLEAN.replace("0.1, 0.5", "0,25"), "Write 0.25 for one number, or `0, 25` for two"),
        (CLEAN.replace("0.1, 0.5", "0,1, 0,5"), "decimal comma"),
        (CLEAN.replace("0.1, 0.5", "0,1,0,5"), "decimal comma"),
        (CLEAN.replace("[0.1, 0.5]", "'0,25'"), "decimal comma"),
        (CLEAN.replace("0.1, 0.5", "on"), "`strengths` takes a number"),
        (CLEAN.replace("epochs: 3", "epochs: 1:30"), "valid integer"),
        (CLEAN.replace("epochs: 3", "epochs: !!int many"), "not of the type"),
        (CLEAN.replace("epochs: 3", "normalize: {mean: 125, std: 60}"), "Divide them by 255"),
        (CLEAN.replace("label: café", "recipe: {checkpoint: last}"), "the suite's own recipe"),
        *((f"a: {'[' * depth}{']' * depth}", "nested over 50 deep") for depth in (60, 500)),
    ],
)
def test_a_mistake_is_named_with_its_file(text, message):
    with pytest.raises(UserError, match=rf"s\.yaml.*{message}"):
        load(text)


def test_numbers_are_decimal_and_names_keep_their_spelling():
    typed = CLEAN.replace("epochs: 3", "epochs: 010").replace("0.1, 0.5", "1,2,4")
    typed = typed.replace("[late], label: café", "[0.10, 007], label: 1.50, options: {beta: 02}")
    typed += "seeds: [007, 008, 010,11]\nsites: {late: 0.10}\ndescription: 2026-02-30"
    suite = load(typed)[0].suite
    assert (suite.recipe.epochs, suite.seeds) == (10, [7, 8, 10, 11])
    assert (suite.sites, suite.description) == ({"late": "0.10"}, "2026-02-30")
    (entry,) = suite.methods
    assert (entry.strengths, entry.stages, entry.label) == ([1, 2, 4], ["0.10", "007"], "1.50")
    assert entry.options == {"beta": 2} and type(entry.options["beta"]) is int


@pytest.mark.parametrize(
    ("parent", "child", "replaced"),
    [
        ("steps: 10", "epochs: 50", "steps"),
        ("warmup_epochs: 1", "warmup_steps: 5", "warmup_epochs"),
        ("warmup_steps: 5", "warmup_epochs: 1", "warmup_steps"),
        ("schedule: multistep, milestones: [2]", "schedule: cosine", "milestones"),
    ],
)
def test_a_recipe_key_replaces_its_other_form_in_a_child_and_in_an_entry(parent, child, replaced):
    text = CLEAN.replace("epochs: 3", parent).replace("label: café", f"recipe: {{{child}}}")
    suite = load(text, "parent.yaml")[0].suite
    extended = load(f"extends: parent\nrecipe: {{{child}}}")[0].suite.recipe
    assert getattr(suite.recipe, replaced) and not getattr(extended, replaced)
    assert extended == suite.recipe.changed(suite.methods[0].recipe, "entry")


def test_suites_that_include_each_other_in_diamonds_are_read_once():
    for index in range(50):
        below = [f"s{each}" for each in (index + 1, index + 2) if each < 50]
        Path(f"s{index}.yaml").write_text(f"{CLEAN}include: {below}")
    assert len(load_suites("s0")) == 50


def test_the_baseline_runs_whether_listed_or_not():
    smoothed = "  - {name: none, recipe: {label_smoothing: 0.1}}"
    rows = [entry.row for entry in load(CLEAN + smoothed)[0].suite.entries]
    assert rows == ["none", "café", "none (label_smoothing: 0.1)"]


def test_extends_merges_the_recipe_and_keeps_paths_with_the_file_that_gave_them():
    Path("shared/images").mkdir(parents=True)
    load(CLEAN.replace("fashion_mnist_small", "images"), "shared/base.yaml")
    (file,) = load("extends: shared/base\nrecipe: {epochs: 9}")
    assert (file.name, file.suite.recipe.epochs, file.suite.recipe.lr) == ("s", 9, 0.001)
    assert file.manifest().path == Path("shared/images").resolve()


def test_a_suite_may_extend_the_shipped_one_of_its_own_name():
    (file,) = load("extends: quick\nseeds: [7]", "quick.yaml")
    assert (file.suite.dataset, file.suite.seed_list) == ("fashion_mnist_1k", [7])


def test_included_suites_run_once_each_and_get_the_added_methods():
    load(CLEAN, "a.yaml")
    load(CLEAN + "include: a", "b.yaml")
    files = load("include: [a, b]", extra_methods=["dropout"])
    assert [(file.name, file.suite.entries[-1].name) for file in files] == [
        ("a", "dropout"),
        ("b", "dropout"),
    ]


def test_two_files_cannot_write_one_benchmark():
    load(CLEAN, "x/a.yaml")
    load(CLEAN, "y/a.yaml")
    with pytest.raises(UserError, match="both write the benchmark 'a'"):
        load("include: [x/a, y/a]")

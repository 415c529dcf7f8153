"""Imports run one way."""

import ast
import subprocess
import sys

from noisebench.locations import DASHBOARD, PACKAGE, SHIPPED

# Each layer may import those after it, and none beside it.
LAYERS = [
    {"cli"},
    {"submissions"},
    {"pipeline"},
    {"evaluation"},
    {"training"},
    {"models", "data"},
    {"noise", "corruptions"},
    {"reporting"},
    {"results"},
    {"suite", "sources"},
    {"comparison"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
TORCH = {"torch", "torchvision", "timm"}


def imports_of(path):
    tree = ast.parse(path.read_text())
    tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def layers_used(path):
    return {name[1] for name in imports_of(path) if name[0] == "noisebench" and name[1:]} & {*DEPTH}


def test_every_folder_is_a_layer_that_imports_only_deeper_ones():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders == DEPTH.keys()
    upward = [
        f"{path.relative_to(PACKAGE)} imports {used}"
        for folder in folders
        for path in (PACKAGE / folder).rglob("*.py")
        for used in layers_used(path) - {folder}
        if DEPTH[used] <= DEPTH[folder]
    ]
    assert not upward


def test_suites_results_and_the_dashboard_do_without_torch():
    light = {"suite", "sources", "comparison", "results", "reporting"}
    files = [
        p for folder in (*map(PACKAGE.joinpath, light), DASHBOARD) for p in folder.rglob("*.py")
    ]
    assert not [p for p in files if TORCH & {name[0] for name in imports_of(p)}]
    assert not [p for p in files if layers_used(p) - light - {"submissions"}]


def test_the_workflow_needs_only_snakemake():
    # A model file beside a suite is run by jobs alone.
    models = set((SHIPPED / "workflow/suites").rglob("*.py"))
    files = set((SHIPPED / "workflow").rglob("*.py")) - models
    own = {path.stem for path in files} | {path.parent.name for path in files}
    used = {name[0] for path in files for name in imports_of(path)}
    assert files and used - own - sys.stdlib_module_names <= {"snakemake", "yaml"}


def test_help_waits_for_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "noisebench", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaderboard" in shown.stdout
    assert "typer" in shown.stderr and "numpy" not in shown.stderr

"""`noisebench methods`, `new` and `check`."""

import re
from pathlib import Path

import pytest
import typer

from noisebench import versions
from noisebench.cli.methods import check, methods, new
from noisebench.errors import UserError
from noisebench.noise import find_method
from noisebench.noise.checking import check_method, methods_to_check
from noisebench.noise.measuring import Probe, measure

ROOT = Path(__file__).parents[2]
SHIPPED = [*ROOT.glob("plugins/speckle.py"), *sorted(ROOT.glob("docs/examples/*.py"))]


def failures(target):
    (method,) = methods_to_check(str(target))
    return {each.name: each for each in check_method(Probe(method)) if each.status == "FAILED"}


@pytest.mark.parametrize(
    "target", [*versions.METHODS, *SHIPPED], ids=lambda target: Path(target).stem
)
def test_every_shipped_method_passes(target):
    assert failures(target) == {}


@pytest.mark.parametrize("page", ["methods.md", "add-a-method.md"])
def test_the_plugins_in_the_docs_pass(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(import torch.*?)```", text, re.DOTALL)
    Path("from_docs.py").write_text(code)
    assert failures("from_docs.py") == {}


def perturb(*lines):
    return "def perturb(self, x):\n    s = self.strength\n    " + "\n    ".join(lines)


FAULTS = {
    "keeps shape and dtype": perturb("return x.mean(1, keepdim=True)"),
    "bfloat16": perturb("return x + s * torch.randn(x.shape, device=x.device)"),
    "channels-last": perturb("return x.view(len(x), -1).view(x.shape) * (1 + s)"),
    "non-square maps": perturb("return x + s * x.mT"),
    "tiny maps": perturb("return x + s * x.detach().std((2, 3), keepdim=True)"),
    "a batch of one": perturb("return (x.squeeze(0) if self.training else x) * (1 + s)"),
    "active at test": perturb("return x * (1 + s) if self.training else None"),
    "keeps the device": perturb("return x + s * torch.randn(x.shape).to(x.dtype)"),
    "leaves its input as it was": perturb("return x.mul_(1 + s)"),
    "finite output and gradients": perturb("return x + s * x.abs().sqrt()"),
    "identity at strength 0": perturb("return x * (1.1 + s)"),
    "changes the features": perturb("return x"),
    "repeatable from a seed": perturb(
        "import numpy", "return x * (1 + s * numpy.random.default_rng().random())"
    ),
    "parameters exist before training": perturb(
        "self.p = torch.nn.Parameter(x.new_ones(1))", "return x * (1 + s * self.p)"
    ),
    "loss": perturb("return x * (1 + s)")
    + "\ndef loss(self, logits, labels, criterion):"
    + " return -logits.gather(1, labels[:, None]).sum()",
    "training_loss": "def training_loss(self, model, images, labels, criterion):"
    " return model(images).sum(1)",
    "runs over its search range": "search_strengths = (0.1, 2)\n"
    + perturb("return x * torch.tensor(1 - s).sqrt().item()"),
    "runs from its snapshot": perturb(
        "open(__file__.replace('mine.py', 'table.txt')).close()", "return x * (1 + s)"
    ),
}


@pytest.mark.filterwarnings("ignore:std")
@pytest.mark.parametrize("rule", FAULTS)
def test_each_rule_catches_its_fault_and_no_other(plugin, rule):
    file = plugin("mine", FAULTS[rule])
    Path("plugins/table.txt").touch()
    found = failures(file)
    assert list(found) == [rule]
    assert found[rule].detail and found[rule].remedy


@pytest.mark.parametrize(
    ("hook", "logits", "often"),
    [
        ("loss(self, logits", "logits", "once for each site"),
        ("training_loss(self, model, images", "model(images)", "once for each batch"),
    ],
)
def test_a_method_may_change_only_the_loss_and_is_told_how_often(
    plugin, capsys, hook, logits, often
):
    check(
        str(
            plugin(
                "mine", f"def {hook}, labels, criterion): return criterion({logits}, labels) + 1"
            )
        )
    )
    assert f"is called {often}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "detail"),
    [
        ("next(model.parameters()).data += 1", "call_with_weights"),
        ("criterion(model(images), labels).backward()", "autograd.grad"),
    ],
)
def test_a_training_loss_must_leave_weights_and_gradients_alone(plugin, line, detail):
    head = "def training_loss(self, model, images, labels, criterion):"
    file = plugin("sam", f"{head}\n    {line}\n    return criterion(model(images), labels)")
    [failure] = failures(file).values()
    assert detail in failure.detail


def test_a_taken_name_and_a_cut_gradient_fail(plugin):
    found = failures(plugin("gch", perturb("return x.detach() * (1 + s)"), file="draft.py"))
    assert "gch.py" in found["has a name of its own"].detail
    assert "No gradient" in found["finite output and gradients"].detail


def test_a_failure_gives_the_line_and_a_non_zero_status(plugin, capsys):
    with pytest.raises(typer.Exit) as stop:
        check(str(plugin("mine", perturb("raise KeyError('[/red]')"))))
    assert stop.value.exit_code == 1
    assert "mine.py, line 7: KeyError: '[/red]'" in capsys.readouterr().out


def test_what_cannot_be_checked(plugin):
    Path("empty.py").touch()
    for target, message in [("empty.py", "registers no method"), ("gone.py", "No such file")]:
        with pytest.raises(UserError, match=message):
            check(target)
    with pytest.raises(UserError, match="NAME=VALUE"):
        check("gch", option=["wick"])
    with pytest.raises(UserError, match="boundary"):
        check("gch", option=["boundary=open"])


def test_measures(plugin):
    plugin("mine")  # multiplies by 1 + strength
    found = measure(Probe(find_method("mine"), 0.5))
    for effect in found.effects.values():
        assert (effect.energy, effect.mean_shift) == pytest.approx((0.25, 0.5), rel=1e-4)
    assert not found.batch_dependent and found.keeps_layout
    assert measure(Probe(find_method("linear_transform"))).batch_dependent


def test_new_writes_a_method_that_passes(capsys):
    new("my_noise")
    check("plugins/my_noise.py", strength=0.3, option=["per_channel=no"])
    output = capsys.readouterr().out
    assert "my_noise at strength 0.3" in output and "FAILED" not in output
    assert "Tuned over: 0.3 to 1.7 at early+mid+late, late, early+mid" in output
    assert "Depends on other samples in the batch: no" in output


@pytest.mark.parametrize("name", ["noise", "true", "torch", "random", "class"])
def test_new_copes_with_awkward_names(name):
    new(name)
    assert find_method(name).create(None, {}).strength == 0.1


def test_new_overwrites_nothing(plugin):
    file = plugin("other", file="plugins/mine.py")
    before = file.read_text()
    for name, message in [("mine", "left as it is"), ("other", "exists"), ("a/b", "cannot name")]:
        with pytest.raises(UserError, match=message):
            new(name)
    assert list(Path("plugins").iterdir()) == [file] and file.read_text() == before


def test_methods_shows_plugins_as_plain_text(plugin, capsys):
    plugin("mine", '"""[/bold] :smile:"""')
    plugin("odd", "def __init__(self, strength, *, size: 'Missing' = 1): pass")
    Path("plugins/bad.py").write_text("\n\n1 +")
    methods()
    output = capsys.readouterr().out
    for text in [
        *versions.METHODS,
        "block_size=3",
        "Tuned over: 0.03 to 0.5",
        "[/bold] :smile:",
        "unreadable",
        "bad.py, line 3",
    ]:
        assert text in output

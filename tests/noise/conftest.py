import random
import textwrap
from pathlib import Path

import pytest
import torch

HEADER = "import torch\nfrom noisebench import Noise, register\n"


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    torch.manual_seed(0)


@pytest.fixture
def plugin():
    """Write a plugin whose class has this body, which starts on line 5."""

    def write(name, body="def perturb(self, x): return x * (1 + self.strength)", file=None):
        path = Path(file or f"plugins/{name}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        path.write_text(f'{HEADER}@register("{name}")\nclass Mine(Noise):\n{body}\n')
        return path

    return write

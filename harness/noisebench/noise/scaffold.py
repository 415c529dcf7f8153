"""The file that `noisebench new` writes."""

from pathlib import Path

from noisebench.errors import UserError
from noisebench.noise.method import Method
from noisebench.sources.plugins import PLUGINS, check_name

TEMPLATE = '''\
import torch

from noisebench import Noise, register
from noisebench.noise import multiply, uniform


@register("{name}")
class {class_name}(Noise):
    """Scale each activation by a uniform random factor."""  # shown beside the results

    default_strength = 0.1

    # What `tune` searches. `noisebench check` shows the energy that this range injects.
    search_strengths = (0.3, 1.7)
    search_stages = ("early+mid+late", "late", "early+mid")  # the most promising first
    # search_options = {{"per_channel": (True, False)}}

    # Each keyword is an option, which a suite sets with `options: {{per_channel: false}}`.
    def __init__(self, strength: float, *, per_channel: bool = True) -> None:
        super().__init__(strength)
        self.per_channel = per_channel

    def perturb(self, features: torch.Tensor) -> torch.Tensor:
        # features is (batch, channels, height, width). Return a new tensor like it.
        draw = 2 * uniform(features, self.per_channel) - 1
        return multiply(features, 1 + self.strength * draw)
'''


def write_plugin(name: str) -> Path:
    check_name(name)
    file = PLUGINS / f"{name}.py"
    if not file.exists() and (taken := Method.discover()[0].get(name)):
        raise UserError(f"the method '{name}' exists, in {taken[0].file}. Choose another name.")
    # The suffix keeps a name such as `noise` or `true` clear of an import or a keyword.
    class_name = name.title().replace("_", "")
    if class_name in ("Noise", "None", "True", "False"):
        class_name += "Method"
    try:
        PLUGINS.mkdir(exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(TEMPLATE.format(name=name, class_name=class_name))
    except FileExistsError as error:
        raise UserError(f"{error.filename} exists, and was left as it is.") from None
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}.") from None
    return file

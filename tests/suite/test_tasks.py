import pytest

from noisebench.suite.corruption_names import CORRUPTIONS, SEVERITIES
from noisebench.suite.specs import Condition, Dataset
from noisebench.suite.tasks import is_all_of_imagenet_c
from tests.synthetic import make_split


@pytest.mark.parametrize(
    ("data", "last", "expected"),
    [
        ({}, {}, True),
        ({"name": "tiny_imagenet"}, {}, False),
        ({"complete": False}, {}, False),
        ({}, {"origin": "generated"}, False),
        ({}, {"data": make_split("short", 49)}, False),
    ],
)
def test_rule_8_mce_needs_all_images_of_all_75_released_conditions(data, last, expected):
    test = make_split("test", 50)
    dataset = Dataset(name="imagenet", classes=(), splits={"test": test}, complete=True)
    conditions = [
        Condition(split="test", corruption=name, severity=severity, origin="released", data=test)
        for name in CORRUPTIONS
        for severity in SEVERITIES
    ]
    conditions[-1] = conditions[-1].model_copy(update=last)
    assert is_all_of_imagenet_c(dataset.model_copy(update=data), conditions) is expected

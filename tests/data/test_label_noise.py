import numpy as np
import pytest
from scipy.stats import chisquare

from noisebench.data.pack import Pack
from noisebench.errors import UserError
from noisebench.training.devices import Devices
from noisebench.training.feed import Feed
from tests import tiny


def test_a_share_of_the_training_labels_moves_evenly_to_the_other_classes():
    clean, little, much = (
        Pack(tiny.resolved(label_noise=share, subset={"class_step": 2}).planned[0].run.train).labels
        for share in (0, 0.1, 0.4)
    )
    assert [(labels != clean).sum() for labels in (little, much)] == [270, 1080]
    assert (much == little)[little != clean].all()
    assert set(much) == {0, 2, 4, 6, 8}
    _, pairs = np.unique((10 * clean + much)[much != clean], return_counts=True)
    assert len(pairs) == 20 and chisquare(pairs).pvalue > 0.001


def test_every_method_and_seed_trains_on_the_same_noisy_labels_and_is_scored_on_true_ones():
    keys = {"methods": ["dropout"], "seeds": [0, 1]}
    clean, noisy = (tiny.resolved(label_noise=share, **keys) for share in (0, 0.2))
    assert noisy.benchmark.tasks == clean.benchmark.tasks
    assert len({each.run.train for each in noisy.planned}) == 1
    assert not {each.run.run_id for each in noisy.planned} & {e.run.run_id for e in clean.planned}

    rows = np.arange(clean.planned[0].run.train.n)
    true, fed = (
        Feed(each.planned[0].run, Devices()).source.images.labels(rows) for each in (clean, noisy)
    )
    assert (true != fed).sum() == round(0.2 * len(rows))


@pytest.mark.parametrize(
    "keys", [{"label_noise": 20}, {"label_noise": 0.2, "recipe": {"epochs": 0}, "weights": "w.pt"}]
)
def test_a_percentage_or_a_suite_that_trains_nothing_is_refused(keys):
    with pytest.raises(UserError, match="label_noise"):
        tiny.resolved(**keys)

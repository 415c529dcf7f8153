"""Our own code counts in an id by these numbers, so that fixing a comment discards nothing.

Raise one when the output for a given seed changes, or old results would be shown as new. The golden
tests insist (docs/testing.md). An algorithm's number is in its class.
"""

SUITES = 2
DATA = 2
TRAINING = 1
EVALUATION = 2
CORRUPTIONS = 1
METHODS = {
    "none": 1,
    "dropout": 1,
    "dropblock": 1,
    "gaussian_iid": 1,
    "gaussian_correlated": 1,
    "gch": 1,
    "linear_transform": 1,
    "linear_transform_optimal": 1,
    "salt_and_pepper": 1,
    "rescale": 1,
    "spatial_dropout": 1,
    "gaussian_dropout": 1,
    "stochastic_depth": 1,
    "cutout": 1,
    "pixel_noise": 1,
    "patch_gaussian": 1,
    "mixup": 1,
    "cutmix": 1,
    "manifold_mixup": 1,
    "noisy_feature_mixup": 1,
    "mixstyle": 1,
    "dsu": 1,
    "weight_noise": 1,
    "dropconnect": 1,
    "rdrop": 1,
    "sam": 1,
}
# Those of release 0.1.0. A user's plugin may have had any other name first, and keeps it.
RESERVED_METHODS = (
    *("none", "dropout", "dropblock", "gaussian_iid", "gaussian_correlated", "gch"),
    *("linear_transform", "linear_transform_optimal", "salt_and_pepper"),
)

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
}

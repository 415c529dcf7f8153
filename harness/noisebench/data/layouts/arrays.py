"""Samples from an array of images and one of labels, as IDX, CIFAR and CIFAR-C hold them."""

import numpy as np

from noisebench.data.samples import Sample
from noisebench.data.tree import Tree
from noisebench.errors import UserError


def array_samples(
    tree: Tree, path: str, images: np.ndarray, labels: np.ndarray, names: tuple[str, ...] | None
) -> list[Sample]:
    if len(images) != len(labels) or not len(labels):
        raise UserError(
            f"{tree.show(path)}: has {len(images)} images for {len(labels)} labels. Get it again."
        )
    names = names or tuple(map(str, range(int(labels.max()) + 1)))
    if labels.min() < 0 or labels.max() >= len(names):
        raise UserError(
            f"{tree.show(path)}: its labels run from {labels.min()} to {labels.max()}, and there "
            f"are {len(names)} classes. Check that it belongs to this data set."
        )
    return [
        Sample(f"{path}, row {row}", names[label], image)
        for row, (image, label) in enumerate(zip(images, labels.tolist(), strict=True))
    ]

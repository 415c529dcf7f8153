"""Finding images that show the same picture, such as one photo saved at several JPEG qualities."""

import numpy as np
from PIL import Image

MINIATURE_SIDE = 8
# Saving a 32 px photo at JPEG quality 30 moves no value of its miniature by this many grey levels.
TOLERANCE = 8
# Similar images, such as handwritten ones, would otherwise chain into one group.
MAX_GROUP = 32
_NEIGHBOURS = 16


def miniature(image: Image.Image) -> np.ndarray:
    """Return a tiny grey version of the image, in which compression artefacts average out."""
    return np.asarray(image.convert("L").resize((MINIATURE_SIDE,) * 2, Image.Resampling.BILINEAR))


def group_copies(hashes: np.ndarray, miniatures: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return a group number for each image. Equal images, and near-copies in a class, share one.

    The closest pairs are joined first. The result does not depend on the order of the images.
    """
    from scipy.cluster.hierarchy import DisjointSet

    _, first, distinct = np.unique(hashes, return_index=True, return_inverse=True)
    miniatures = miniatures[first].reshape(len(first), -1)
    pairs = [
        pair
        for label in np.unique(labels)
        for pair in _close_pairs(miniatures, np.unique(distinct[labels == label]))
    ]
    joined = DisjointSet({image for pair in pairs for image in pair[1:]})
    for _, one, other in sorted(pairs):
        if joined.subset_size(one) + joined.subset_size(other) <= MAX_GROUP:
            joined.merge(one, other)
    groups = np.arange(len(first))
    for members in map(list, joined.subsets()):
        # The lowest number would put larger groups first, and so into the held-out part.
        groups[members] = min(members, key=lambda member: hashes[first[member]][::-1])
    return groups[distinct]


def _close_pairs(miniatures: np.ndarray, members: np.ndarray) -> list[tuple[float, int, int]]:
    """Return the distance and the two numbers of each pair of near-copies among `members`."""
    from scipy.spatial import KDTree

    points = miniatures[members]
    distances, nearest = KDTree(points).query(
        points, _NEIGHBOURS, p=np.inf, distance_upper_bound=TOLERANCE + 0.5
    )
    # Faint images differ little even where they show different things.
    tolerance = 1 + np.ptp(points, axis=1, keepdims=True) / 8
    close = (distances <= tolerance) & (nearest != np.arange(len(points))[:, None])
    ones, others = members[close.nonzero()[0]], members[nearest[close]]
    return list(zip(distances[close].tolist(), ones.tolist(), others.tolist(), strict=True))

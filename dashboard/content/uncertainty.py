"""Whether confidence tells wrong answers, and unknown images, from right ones."""

from dashboard.blocks import Blocks, Note
from dashboard.content.leaderboard import differences
from dashboard.selection import Selection, titles
from noisebench.reporting import tables
from noisebench.results.summaries import TEST, View, scored_views

METRICS = ("failure_auroc", "aurc", "ece_adaptive", "ece_classwise")


def blocks(selection: Selection) -> Blocks:
    board = selection.board
    if offered := [name for name in METRICS if name in selection.metrics]:
        metrics = selection.ask.each("metric", "Verdicts on", titles(offered))
        yield selection.listing(tables.other_metrics_table(board))
        for metric in metrics:
            yield from _verdicts(selection, TEST, [metric])
    else:
        yield Note("These results were stored before AURC, failure AUROC and the further ECEs.")
    unknown = [view for view in scored_views(selection.benchmark) if view.kind.is_unknown]
    if not unknown:
        yield Note(
            "To see whether a network notices images of other classes, add to the suite:",
            "ood_tests: [cifar100]",
        )
        return
    for view in selection.views(unknown, "unknown", "Out of distribution"):
        yield selection.listing(tables.ranking_table(board, view))
        yield from _verdicts(selection, view, view.kind.metrics)


def _verdicts(selection: Selection, view: View, metrics: list[str]) -> Blocks:
    board = selection.board
    if board.baselines:
        yield tuple(differences(selection, board, view, each) for each in metrics)
        for each in metrics:
            yield selection.listing(tables.differences_table(board, each, view), folded=True)

"""Adding members to an ensemble, up to a stated number or until its error settles."""

import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

from sklearn.exceptions import ConvergenceWarning

from bagrs._core import OutOfBag
from bagrs._estimators.oob import OutOfBagReport, scored_rows
from bagrs._estimators.plan import Plan, Progress

# Called as `Plan.grow` is: plan, start, stop, threads, progress.
Grower: TypeAlias = Callable[[Any, int, int, int, Progress], Any]

# `n_estimators="auto"` stops between these sizes, once the error moves by less than either share.
_FEWEST_MEMBERS = 50
_MOST_MEMBERS = 2000
_SHARE_OF_ERROR = 0.01
_SHARE_OF_STANDARD_ERROR = 0.25


class Growth:
    """The members of a fit in progress, and their out-of-bag accounts if any are kept."""

    def __init__(self, plan: Plan, accounts: OutOfBag | None, threads: int) -> None:
        self.plan = plan
        self.accounts = accounts
        self.threads = threads
        self.parts: list[Any] = []
        self.size = 0

    def add(self, members: Any, accounted: bool = False) -> None:
        if self.accounts is not None and not accounted:
            self.plan.account(self.accounts, members, self.size, self.threads)
        self.parts.append(members)
        self.size += len(members)

    def grow_to(self, stop: int, grow: Grower, progress: Progress) -> None:
        start = self.size
        if stop > start:
            shifted = None if progress is None else lambda done: progress(start + done)
            self.add(grow(self.plan, start, stop, self.threads, shifted))

    def grow_until_settled(self, grow: Grower, progress: Progress) -> None:
        # The same checkpoints whatever was grown before, so a warm start ends where a fit would.
        checkpoint = _FEWEST_MEMBERS
        while True:
            if checkpoint >= self.size:
                self.grow_to(checkpoint, grow, progress)
                report = self.report({})
                if report is None or _has_settled(report):
                    return
            if checkpoint == _MOST_MEMBERS:
                warnings.warn(
                    f"the out-of-bag error has not settled after {self.size} members; "
                    "give n_estimators a number to grow more",
                    ConvergenceWarning,
                    stacklevel=4,
                )
                return
            checkpoint = min(_MOST_MEMBERS, checkpoint + 25 * max(1, checkpoint // 100))

    def report(self, settings: dict[str, str]) -> OutOfBagReport | None:
        """The figures so far, or None if there is no row to score."""
        if self.accounts is None:
            return None
        counts, targets = self.accounts.counts(), self.plan.targets
        if not scored_rows(counts, self.plan.sample_weight).any():
            return None
        return OutOfBagReport(
            targets=targets.values,
            classes=targets.classes,
            weights=self.plan.sample_weight,
            values=self.accounts.predictions(),
            spread=self.accounts.spread() if targets.classes is None else None,
            counts=counts,
            curve=self.accounts.curve(),
            settings=settings,
        )


def _has_settled(report: OutOfBagReport) -> bool:
    # The excess error falls as 1 / members, so the last doubling gained more than all further
    # members would. Averages are compared because an error rate jitters as close votes flip.
    error, margin = report._error_and_margin()
    size = len(report.curve)
    movement = abs(report.curve[size // 4 : size // 2].mean() - report.curve[size // 2 :].mean())
    return bool(movement <= max(_SHARE_OF_ERROR * error, _SHARE_OF_STANDARD_ERROR * margin))

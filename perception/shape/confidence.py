"""How far to trust a reconstruction, learnt from objects that are not among the templates."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .clouds import nearest
from .contacts import Contacts
from .reconstruction import GOOD_ERROR
from .search import Fits

CLUES = ("contacts", "bare", "disagreement", "misfit", "oddness", "untouched", "spacing")

_SAMPLE = slice(None, None, 8)
_MOST_CONTACTS = 2000


def clues(contacts: Contacts, fits: Fits, cloud: np.ndarray, disagreement: float) -> np.ndarray:
    """The `CLUES` to the error of `cloud` (n, 3), as logarithms where they are lengths or counts."""
    some = contacts.points[:: -(-len(contacts) // _MOST_CONTACTS)]
    untouched = nearest(cloud[_SAMPLE], some)[0].mean()
    spacing = nearest(cloud[1::2][_SAMPLE], cloud[::2])[0].mean()
    bare = not len(contacts.free)
    measures = [disagreement + 1e-3, 1 + fits.misfit, 1 + fits.oddness, untouched + 1e-3, spacing + 1e-4]
    return np.array([np.log(min(len(contacts), 300)), bare, *np.log(measures)])


class Judge(NamedTuple):
    """Two linear laws of the clues, each with its constant last."""

    odds: np.ndarray  # the log odds of an error within GOOD_ERROR
    error: np.ndarray  # the logarithm of the error in metres

    def __call__(self, found: np.ndarray) -> tuple[float, float]:
        """The confidence, and the expected error in metres."""
        found = np.append(found, 1)
        return float(expit(self.odds @ found)), float(np.exp(self.error @ found))


def fit_judge(found: np.ndarray, errors: np.ndarray) -> Judge:
    """From the clues (n, len(CLUES)) and errors (n,) of reconstructions."""
    from sklearn.linear_model import LogisticRegression, Ridge

    # Two made-up average cases, one good and one bad, keep a set with a single outcome from giving certainty.
    cases = np.vstack([found, np.tile(found.mean(axis=0), (2, 1))])
    odds = LogisticRegression(C=10, max_iter=1000).fit(cases, [*(errors <= GOOD_ERROR), True, False])
    error = Ridge(alpha=0.1).fit(found, np.log(errors))
    return Judge(np.append(odds.coef_, odds.intercept_), np.append(error.coef_, error.intercept_))

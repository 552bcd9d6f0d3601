import warnings

import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import gaussian

from oddrow import KNN
from oddrow.registry import all_methods

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowWarning")


class AnyLabels:
    """The checks pass all sorts of y, where a detector accepts only 0, 1 and unknown."""

    def fit(self, X, y=None):
        if y is not None:
            y = np.asarray(y)
            y = y != y.flat[0] if y.size else y
        return super().fit(X, y)


# As module attributes, so that they can be pickled.
LENIENT = {
    m.__name__: type(m.__name__, (AnyLabels, m), {"__module__": __name__})
    for m in all_methods().values()
}
globals().update(LENIENT)


with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".* does not inherit from")  # they keep its protocol instead
    each_check = parametrize_with_checks([method() for method in LENIENT.values()])


@each_check
def test_estimator_checks(estimator, check):
    if "sparse" in check.func.__name__ and not isinstance(estimator, KNN):
        pytest.skip("all detectors share the code that makes a matrix dense")
    check(estimator)


def test_scorers_need_no_change_of_sign(method):
    sides = 1 if method.needs_labels else np.sign(gaussian(9, 3, 1))
    X = np.vstack([gaussian(300, 3, 0), 8 * sides + gaussian(9, 3, 2)])
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), method())
    assert (
        cross_val_score(pipeline, X, np.arange(309) >= 300, scoring="roc_auc", cv=folds).min()
        > 0.95
    )


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_tunes_and_draws_a_pipeline(routing):
    X, y = np.vstack([gaussian(300, 3, 0), 8 + gaussian(9, 3, 2)]), np.arange(309) >= 300
    folds, grid = StratifiedKFold(3, shuffle=True, random_state=0), {"knn__n_neighbors": [1, 20]}
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(
            make_pipeline(StandardScaler(), KNN()), grid, scoring="roc_auc", cv=folds
        )
        assert repr(search.fit(X, y).best_estimator_[-1]) == "KNN(n_neighbors=20)"
    assert "KNN" in estimator_html_repr(search)

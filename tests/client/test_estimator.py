import gc
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vicinal import VicinalClassifier

RNG = np.random.default_rng(1)
Y = RNG.integers(3, size=120)
X = RNG.normal(size=(120, 3)) + Y[:, None]


def test_a_pipeline_scores_as_with_scikit_learn(client):
    ours = VicinalClassifier(5, tie_break="lowest_label", client=client)
    scores = [
        cross_val_score(make_pipeline(StandardScaler(), each), X, Y, cv=3, error_score="raise")
        for each in (ours, KNeighborsClassifier(5))
    ]
    assert scores[0].tolist() == scores[1].tolist()
    assert client.datasets() == []


def test_a_grid_search_leaves_only_its_best_dataset(client):
    grid = {"k": [1, 4], "metric": ["sqeuclidean", "manhattan"]}
    search = GridSearchCV(VicinalClassifier(client=client), grid, cv=2, error_score="raise")
    search.fit(X, Y)
    assert [each.metric for each in client.datasets()] == [search.best_params_["metric"]]
    del search
    gc.collect()
    assert client.datasets() == []


@pytest.mark.parametrize(
    "y",
    [
        Y > 0,
        Y.astype("uint8"),
        Y * 10.0,
        np.array(["NA", " 1", "1"])[Y],
        Y.astype(str).astype(object),
    ],
)
def test_labels_keep_their_type(client, y):
    ours = VicinalClassifier(3, weights="distance", client=client).fit(X, y)
    theirs = KNeighborsClassifier(3, weights="distance").fit(X, y)
    assert ours.predict(X).dtype == y.dtype
    assert ours.score(X, y) == 1
    np.testing.assert_allclose(ours.predict_proba(X + 0.3), theirs.predict_proba(X + 0.3))


@pytest.mark.parametrize("library", [pd, pl])
def test_every_column_of_a_frame_is_a_feature(client, library):
    frame = library.DataFrame({"id": [1, 2, 3], "label": ["a", "b", "b"], "x": [0.0, None, 0.0]})
    model = VicinalClassifier(client=client).fit(frame, [7, 8, 9])
    assert client.datasets()[0].n_features == 3
    assert model.predict(frame[::-1]).tolist() == [9, 8, 7]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["x", "label", "id"]])


def test_a_pickled_classifier_outlives_the_original(client):
    model = VicinalClassifier(client=client).fit(X, Y).fit(X, -Y)
    assert len(client.datasets()) == 1
    saved = pickle.dumps(model)
    model.close()
    assert client.datasets() == []
    assert pickle.loads(saved).predict(X).tolist() == (-Y).tolist()


def test_lists_may_mix_numbers_and_text(client):
    model = VicinalClassifier(client=client).fit([[1, "a"], [10, "a"], [10, "b"]], [0, 1, 2])
    assert model.predict([[9, "a"], [None, "b"]]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="2D"):
        model.predict([9, "a"])


def test_predicting_needs_a_fit(client):
    with pytest.raises(NotFittedError):
        VicinalClassifier(client=client).predict(X)
    assert client.connection.api_key not in repr(VicinalClassifier(client=client))


def test_kneighbors_are_those_of_scikit_learn(client):
    ours, theirs = VicinalClassifier(3, client=client).fit(X, Y), KNeighborsClassifier(3).fit(X, Y)
    for queries, k in ((X + 0.3, None), (None, 4)):
        (distances, indices), wanted = ours.kneighbors(queries, k), theirs.kneighbors(queries, k)
        assert indices.tolist() == wanted[1].tolist()
        np.testing.assert_allclose(distances, wanted[0] ** 2)
    twins = VicinalClassifier(client=client).fit([[0], [0], [0], [5]], [0, 0, 1, 1])
    assert twins.kneighbors(return_distance=False).tolist() == [[1], [0], [0], [0]]


def test_class_weights_go_by_label(client):
    labels = np.array(["c", "b", "a"])[Y]
    ours = VicinalClassifier(119, class_weights={"c": 100}, client=client).fit(X, labels)
    assert set(ours.predict(X)) == {"c"}


def test_tuning_sets_noise_aside_and_survives_pickling(client):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(900, 6)) * [1, 20, 20, 20, 20, 20]
    labels = rows[:, 0] > 0
    ours = VicinalClassifier(tune=True, client=client).fit(rows[:400], labels[:400])
    assert ours.score(rows[400:], labels[400:]) > 0.95 > 1 - ours.tuning_.error_before
    again = pickle.loads(pickle.dumps(ours))
    assert again.predict_proba(rows).tolist() == ours.predict_proba(rows).tolist()

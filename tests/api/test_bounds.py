import pytest

from tests.api.caller import expect, refused


def test_a_bayes_error_bounds_the_nn_error(api):
    bounds = expect(api.get("/v1/bounds", params={"classes": 2, "bayes_error": 0.1}), 200)
    assert bounds == {
        "lower": 0.1,
        "upper": pytest.approx(0.18),
        "of": "nn_error",
        "asymptotic": True,
    }


def test_an_nn_error_bounds_the_bayes_error(api):
    bounds = expect(api.get("/v1/bounds", params={"classes": 2, "nn_error": 0.15}), 200)
    assert (round(bounds["lower"], 4), bounds["upper"]) == (0.0817, 0.15)
    assert bounds["of"] == "bayes_error"


def test_what_has_no_bound_is_refused(api):
    refused(api.get("/v1/bounds?classes=2&nn_error=0.6"), 422, "0.6", "0.5")
    refused(api.get("/v1/bounds?classes=2"), 422, "exactly one")
    refused(api.get("/v1/bounds?nn_error=0.1&bayes_error=0.1"), 422, "exactly one")
    for query in ("classes=1&nn_error=0", "nn_error=-0.1", "nn_error=nan"):
        refused(api.get(f"/v1/bounds?{query}"), 422)

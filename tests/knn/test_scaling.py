import numpy as np
import pytest

from vicinal.knn.scaling import fit


@pytest.mark.parametrize("n_rows", [1, 2, 7, 20_000, 20_001])
def test_medians_and_scales_are_those_of_the_cells_that_are_present(n_rows):
    rng = np.random.default_rng(n_rows)
    values = rng.normal(size=(n_rows, 7))
    values[:, 1] = rng.integers(0, 2, n_rows)
    values[:, 2] = np.arange(n_rows)
    values[1:, 3][rng.random(n_rows - 1) < 0.5] = np.nan
    values[3:, 4] = np.nan  # Too few for a sample to find.
    values[:, 5] = 0.1
    medians, shifts, scales = fit(values, "standard")
    np.testing.assert_array_equal(medians, np.nanmedian(values, axis=0))
    np.testing.assert_allclose(shifts, np.nanmean(values, axis=0))
    varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
    np.testing.assert_allclose(scales, np.where(varies, np.nanstd(values, axis=0), 1))


def test_an_empty_column_is_left_alone():
    assert np.hstack(fit(np.full((3, 1), np.nan), "minmax")).tolist() == [0, 0, 1]


@pytest.mark.parametrize("scaling", ["none", "standard", "minmax"])
@pytest.mark.parametrize("n_rows", [2, 20_000])
def test_float32_values_fit_as_their_widened_copy_does(scaling, n_rows):
    values = np.random.default_rng(0).normal(9, 1, (n_rows, 13)).astype(np.float32)
    values[::3, 1] = values[3:, 2] = np.nan
    np.testing.assert_array_equal(fit(values, scaling), fit(values.astype(float), scaling))

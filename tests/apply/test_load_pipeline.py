"""A saved model as a scikit-learn Pipeline."""

import warnings

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pca2vae import PCA, load, load_pipeline


def test_a_pipeline_works_in_the_users_units_and_a_bare_model_warns(fit_and_save, table):
    path = fit_and_save(PCA(12), table, ignore=["kind"])
    pipeline = load_pipeline(path)
    frame = pd.read_csv(table)
    values = frame.iloc[:, 2:]
    standardized = ((values - values.mean()) / values.std(ddof=0)).to_numpy()
    with warnings.catch_warnings(action="error"):
        codes = load(path).transform(standardized)
        assert_allclose(pipeline.transform(frame.iloc[:, ::-1]), codes, atol=1e-5)
    assert_allclose(pipeline.transform(values.to_numpy()[:1]), codes[:1], atol=1e-5)
    pd.testing.assert_frame_equal(pipeline.inverse_transform(codes), values, atol=1e-4, rtol=0)
    with pytest.warns(UserWarning, match="load_pipeline"):
        load(path).transform(values.to_numpy()[:1])


def test_a_model_fitted_to_a_dataframe_matches_columns_by_name(X, tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    model = PCA(2).fit(frame)
    model.save(tmp_path / "model")
    codes = load_pipeline(tmp_path / "model").transform(frame.iloc[:, ::-1])
    assert_allclose(codes, model.transform(frame), atol=1e-5)

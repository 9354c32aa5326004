import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.engines.mixed import dense
from valcard.engines.mixed.gaussian import NO_FIXED, GaussianFitter, Point, search
from valcard.engines.mixed.search import Position
from valcard.engines.mixed.structure import Grouping, Structure, UnfittableError


def point_at(profile, covariance):
    return Point(profile, Position(profile.sample.structure, covariance, NO_FIXED))


def one_way(units, repeats, sd, seed=0):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(units, repeats)) + rng.normal(0, sd, (units, 1))
    ones = np.ones((table.size, 1))
    return Structure(ones, [Grouping(np.arange(units).repeat(repeats), ones, [1])]), table


@dense.quick
@given(dense.examples(), st.booleans())
def test_the_criterion_and_its_gradient_equal_dense_algebra(example, reml):
    structure, covariance = example.structure, example.root @ example.root.T
    point = point_at(GaussianFitter(structure, reml).profile(example.response), covariance)

    def criterion(parameter, by):
        moved = dense.nudged(structure, covariance, parameter, by)
        return dense.gaussian_criterion(example, dense.unwhitened(structure, moved), reml)

    assert point.criterion == pytest.approx(criterion(0, 0), abs=1e-8)
    slopes = [
        (criterion(i, 1e-6) - criterion(i, -1e-6)) / 2e-6 for i in range(len(structure.pairs))
    ]
    assert_allclose(point.derivatives()[0], slopes, rtol=1e-5, atol=1e-5)


@dense.quick
@given(dense.examples(), st.booleans())
def test_the_hessian_by_the_step_predicts_the_criterion(example, reml):
    profile = GaussianFitter(example.structure, reml).profile(example.response)
    point = point_at(profile, example.root @ example.root.T)
    gradient, hessian = point.position.expansion(*point.derivatives())
    for step in np.random.default_rng(0).normal(0, 1e-4, (4, len(gradient))):
        up, down = (Point(profile, point.position.after(s)).criterion for s in (step, -step))
        assert (up - down) / 2 == pytest.approx(gradient @ step, abs=1e-8)
        assert up + down - 2 * point.criterion == pytest.approx(step @ hessian @ step, abs=1e-10)


@dense.quick
@given(dense.examples())
def test_estimates_and_predictions_solve_hendersons_equations(example):
    solution = GaussianFitter(example.structure)(example.response)
    assert solution.converged
    x, z, y = dense.observed_parts(example)
    covariances = [solution.group_covariance(at) for at in range(len(example.groupings))]
    g = dense.random_covariance(example.groupings, covariances)
    precision = np.linalg.inv(solution.scale**2 * np.eye(len(y)) + z @ g @ z.T)
    covariance = np.linalg.inv(x.T @ precision @ x)
    fixed = covariance @ x.T @ precision @ y
    assert_allclose(solution.fixed, fixed, atol=1e-3)
    assert_allclose(solution.covariance, covariance, rtol=1e-3, atol=1e-5)

    picks = [np.eye(each.matrix.shape[1], x.shape[1]) for each in example.groupings]
    predictions = [solution.predict(at, pick) for at, pick in enumerate(picks)]
    modes, sds, total_sds = (
        np.concatenate(each, axis=None) for each in zip(*predictions, strict=True)
    )
    smoother = g @ z.T @ precision
    conditional = np.diag(g - smoother @ z @ g)
    tiled = [
        np.tile(pick, (each.count, 1)) for pick, each in zip(picks, example.groupings, strict=True)
    ]
    shared = np.vstack(tiled) - smoother @ x
    assert_allclose(modes, smoother @ (y - x @ fixed), atol=1e-3)
    assert_allclose(sds**2, conditional, atol=1e-4)
    assert_allclose(total_sds**2, conditional + np.diag(shared @ covariance @ shared.T), atol=1e-4)


@dense.quick
@given(dense.examples(), st.integers(-8, 8), st.integers(-8, 8))
def test_units_origins_and_row_order_do_not_matter(example, response_power, predictor_power):
    order = np.random.default_rng(0).permutation(len(example.response))
    unit, per = 10.0**response_power, 10.0**predictor_power
    groupings = [
        Grouping(g.units[order], per * g.matrix[order], g.blocks) for g in example.groupings
    ]
    moved = Structure(per * example.fixed[order], groupings[::-1])
    plain = GaussianFitter(example.structure)(example.response)
    scaled = GaussianFitter(moved)((example.response[order] + 1e6) * unit)
    shift = 1e6 * np.eye(len(plain.fixed))[0]
    assert_allclose(scaled.fixed * per / unit - shift, plain.fixed, atol=1e-3)
    assert_allclose(scaled.covariance * (per / unit) ** 2, plain.covariance, rtol=2e-3, atol=1e-5)
    assert scaled.singular == plain.singular


@pytest.mark.parametrize("sd", [0.5, 30, 3000])
def test_a_balanced_one_way_design_gives_the_anova_estimates(sd):
    structure, table = one_way(12, 5, sd)
    within, between = table.var(axis=1, ddof=1).mean(), table.mean(axis=1).var(ddof=1)
    solution = GaussianFitter(structure)(table.ravel())
    assert solution.converged
    assert solution.scale**2 == pytest.approx(within, rel=1e-4)
    assert solution.group_covariance(0).item() == pytest.approx(between - within / 5, rel=1e-3)
    assert solution.covariance.item() == pytest.approx(between / 12, rel=1e-3)
    assert solution.degrees_of_freedom(np.eye(1)).item() == pytest.approx(11, rel=1e-3)


def test_equal_group_means_give_a_variance_of_exactly_zero():
    structure, table = one_way(12, 5, 0)
    table -= table.mean(axis=1, keepdims=True)
    solution = GaussianFitter(structure)(table.ravel())
    assert solution.converged and solution.singular
    assert solution.group_covariance(0).item() == 0
    assert solution.degrees_of_freedom(np.eye(1)).item() == pytest.approx(59)


@dense.quick
@given(dense.examples())
def test_the_search_leaves_the_saddle_at_zero(example):
    structure = example.structure
    profile = GaussianFitter(structure, reml=True).profile(example.response)
    zero = point_at(profile, np.zeros(example.root.shape))
    assert not zero.position.expansion(*zero.derivatives())[0].any()
    best = GaussianFitter(structure)(example.response).criterion
    assert search(profile, zero.position).best.criterion == pytest.approx(best, abs=1e-5)


def test_data_that_cannot_determine_the_model_are_refused():
    structure, table = one_way(4, 3, 1)
    with pytest.raises(UnfittableError, match="explain the response exactly"):
        GaussianFitter(structure)(np.full(12, 0.1))
    with pytest.raises(UnfittableError, match="too few trials"):
        GaussianFitter(structure)(np.full(12, np.nan))
    condition = np.arange(12) % 2
    two = Structure(np.column_stack([np.ones(12), condition]), [])
    with pytest.raises(UnfittableError, match="collinear"):
        GaussianFitter(two)(np.where(condition, np.nan, table.ravel()))


def test_a_response_without_noise_is_never_reported_as_converged():
    structure, _ = one_way(6, 4, 1)
    assert not GaussianFitter(structure)(np.arange(6.0).repeat(4)).converged

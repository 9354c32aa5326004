import numpy as np
import pytest
from hypothesis import assume, given, settings
from numpy.testing import assert_allclose

from tests.engines.mixed import dense
from valcard.engines.mixed.binomial import fit_binomial
from valcard.engines.mixed.laplace import Laplace, Likelihood
from valcard.engines.mixed.structure import Grouping, Structure, UnfittableError


def binary(example):
    return example._replace(response=np.heaviside(example.response, 0))


@settings(dense.quick, max_examples=10)
@given(dense.examples().map(binary))
def test_the_deviance_and_its_gradient_equal_dense_algebra(example):
    structure = example.structure
    covariance = example.root @ example.root.T + 0.01 * np.eye(len(example.root))
    fixed = np.linspace(-0.5, 0.3, structure.fixed_count)
    likelihood = Likelihood(structure, example.response)
    far = np.full(len(likelihood.signs), 8.0)
    laplace = Laplace(likelihood, np.linalg.cholesky(covariance), fixed, far)

    def deviance(covariance, fixed):
        covariances = dense.unwhitened(structure, covariance)
        return dense.laplace_deviance(example, covariances, structure.fixed_whitener @ fixed)

    assert laplace.deviance() == pytest.approx(deviance(covariance, fixed), abs=1e-6)
    differences = [
        np.diff([deviance(dense.nudged(structure, covariance, i, h), fixed) for h in (-1e-5, 1e-5)])
        for i in range(len(structure.pairs))
    ]
    differences += [
        np.diff([deviance(covariance, fixed + h * unit) for h in (-1e-5, 1e-5)])
        for unit in np.eye(len(fixed))
    ]
    assert_allclose(laplace.gradient, np.ravel(differences) / 2e-5, rtol=1e-5, atol=1e-5)


@dense.quick
@given(dense.examples().map(binary))
def test_the_reported_estimates_have_the_reported_deviance(example):
    solution = fit_binomial(example.structure, example.response)
    covariances = [solution.group_covariance(at) for at in range(len(example.groupings))]
    # With so few trials the approximation can favour huge variances, where the dense search fails.
    assume(max(np.trace(each) for each in covariances) < 10)
    assert solution.converged
    deviance = dense.laplace_deviance(example, covariances, solution.fixed)
    assert solution.criterion == pytest.approx(deviance, abs=1e-3)


@pytest.mark.parametrize("counts", [[30, 10, 12, 28], [5000, 2, 1, 9]])
def test_without_random_effects_it_is_the_log_odds_ratio_of_a_table(counts):
    a, b, c, d = counts = np.array(counts)
    condition, response = np.repeat([0, 0, 1, 1], counts), np.repeat([0.0, 1, 0, 1], counts)
    solution = fit_binomial(
        Structure(np.column_stack([np.ones(a + b + c + d), condition]), []), response
    )
    assert solution.fixed[1] == pytest.approx(np.log(a * d / (b * c)), abs=1e-3)
    assert solution.covariance[1, 1] == pytest.approx(np.sum(1 / counts), rel=1e-3)


@pytest.mark.parametrize("rows", [60, 6000])
def test_separation_is_flagged_on_the_effect_that_it_concerns(rows):
    rng = np.random.default_rng(1)
    treated, other = np.arange(rows) % 2, rng.normal(size=rows)
    fixed = np.column_stack([np.ones(rows), treated, other])
    structure = Structure(fixed, [Grouping(np.arange(rows) // 10, fixed[:, :1], [1])])
    response = np.maximum(treated, rng.integers(0, 2, rows)).astype(float)
    solution = fit_binomial(structure, response)
    assert solution.unbounded.tolist() == [False, True, False]
    assert not solution.converged

    response[1] = 0  # one failure among the treated is enough for a finite estimate
    solution = fit_binomial(structure, response)
    assert solution.converged and not solution.separated


def test_a_constant_response_is_refused():
    with pytest.raises(UnfittableError, match="every response is the same"):
        fit_binomial(Structure(np.ones((9, 1)), []), np.ones(9))


def test_units_that_always_or_never_succeed_are_flagged_as_separation():
    units = np.arange(400) // 20
    ones = np.ones((400, 1))
    solution = fit_binomial(Structure(ones, [Grouping(units, ones, [1])]), (units < 7) * 1.0)
    assert solution.separated and not solution.converged


@pytest.mark.slow
def test_the_full_hessian_holds_the_level_where_the_one_for_the_fixed_effects_does_not():
    """Rare outcomes and no effect. glmer prints the second kind of SE for a singular fit."""
    rng, units = np.random.default_rng(0), np.indices((40, 24)).reshape(2, -1)
    matrix = np.column_stack([np.ones(960), units.sum(axis=0) % 2 - 0.5])
    structure = Structure(matrix, [Grouping(each, matrix, [2]) for each in units])
    found = []
    for _ in range(2000):
        effects = sum(rng.normal(0, [1, 0.5], (40, 2))[each] for each in units)
        response = rng.logistic(size=960) < np.sum(effects * matrix, axis=1) - 3
        solution = fit_binomial(structure, response.astype(float))
        full = np.sqrt(solution.covariance[1, 1])
        partial = np.linalg.norm(structure.fixed_whitener[1] @ solution.factor.basis[-2:, -2:])
        z = abs(solution.fixed[1]) / np.array([full, partial if solution.singular else full])
        found.append([solution.singular, *(z > 1.96)])
    singular, ours, theirs = np.mean(found, axis=0)
    print(f"\nsingular {singular:.3f}; false positives {ours:.3f} against {theirs:.3f}")
    assert ours < 0.06 and theirs > 0.1

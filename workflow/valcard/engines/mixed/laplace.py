"""The Laplace approximation to a logistic mixed model's deviance, and its derivatives."""

from functools import cached_property

import numpy as np

from valcard.engines.mixed.derivatives import directions, pair_traces, project, traces
from valcard.engines.mixed.elimination import Factor
from valcard.engines.mixed.search import Position
from valcard.engines.mixed.structure import Structure, UnfittableError
from valcard.engines.mixed.trials import Blocks, Trials
from valcard.rows import Floats


class Likelihood:
    """One binary response."""

    def __init__(self, structure: Structure, response: Floats) -> None:
        observed = ~np.isnan(response)
        self.structure, self.trials = structure, Trials(structure, observed)
        self.signs = 2 * response[observed] - 1
        if np.ptp(self.signs) == 0:
            raise UnfittableError("every response is the same")

    def deviance(self, logits: Floats) -> float:
        margins = self.signs * logits
        return 2 * float(np.log1p(np.exp(-np.abs(margins))).sum() - margins.clip(max=0).sum())

    def residuals(self, logits: Floats) -> tuple[Floats, Floats]:
        """y - mu, and the weights mu (1 - mu) with a floor that keeps the equations definite."""
        with np.errstate(over="ignore"):
            other = 1 / (1 + np.exp(self.signs * logits))
        return self.signs * other, np.maximum(other * (1 - other), 1e-13)

    def start(self) -> Position:
        """Moderate variances, and a few steps of an ordinary logistic regression."""
        structure, matrix = self.structure, self.trials.fixed
        mean_logit = 2 * np.arctanh(self.signs.mean())
        fixed = self.trials.least_squares(np.full(len(self.signs), mean_logit))
        for _ in range(2):
            residuals, weights = self.residuals(fixed @ matrix)
            step = np.linalg.solve(matrix * weights @ matrix.T, matrix @ residuals)
            fixed += step / max(1, np.abs(step @ matrix).max() / 2)
        variances = np.full(structure.term_count, 0.1)
        variances[structure.blocks[:, 0]] = 0.5
        # Effects given the random effects are larger than marginal ones by about this factor.
        return Position(structure, np.diag(variances), fixed * np.sqrt(1 + 0.35 * variances.sum()))


class Laplace:
    """The Laplace deviance at one root and one set of fixed effects."""

    def __init__(self, likelihood: Likelihood, root: Floats, fixed: Floats, guess: Floats) -> None:
        """Finds the modes by penalised IRLS, from a guess at the random part of the logits."""
        self.likelihood, trials = likelihood, likelihood.trials
        self._offset = fixed @ trials.fixed
        self.random_part, scores = guess, None
        for _ in range(100):
            self.residuals, self.weights = likelihood.residuals(self._offset + self.random_part)
            self.factor = factor = Factor(
                trials.structure, trials.cross_products(self.weights), root
            )
            working = trials.collect(self.weights * self.random_part + self.residuals)
            before, scores = scores, factor.discount(working, factor.rest)[0]
            while True:
                self.modes = factor.times_covariance(scores)
                random_part = trials.random_part(self.modes)
                change = np.abs(random_part - self.random_part).max()
                # A Newton step this short is sure to descend.
                if (
                    not change > 0.5
                    or before is None
                    or self._penalised(scores) < self._penalised(before)
                ):
                    break
                scores = (before + scores) / 2
            self.random_part = random_part
            if change < 1e-8:
                self._mode_scores = scores
                return
        raise np.linalg.LinAlgError("the modes of the random effects were not found")

    def deviance(self) -> float:
        penalty = self._mode_scores[: len(self.modes)] @ self.modes
        conditional = self.likelihood.deviance(self._offset + self.random_part)
        return float(conditional + penalty + self.factor.log_determinant(self.factor.rest))

    def _penalised(self, scores: Floats) -> float:
        modes = self.factor.times_covariance(scores)
        logits = self._offset + self.likelihood.trials.random_part(modes)
        return self.likelihood.deviance(logits) + float(scores[: len(modes)] @ modes)

    def _logit_variances(self) -> Floats:
        """The conditional variance of each trial's logit."""
        factor = self.factor
        count, size = factor.structure.groups[0, :2]
        basis = factor.basis[: factor.rest, : factor.rest]
        errors = factor.error_loadings(0)[:, : factor.rest]
        blocks = errors.reshape(count, size, factor.rest)
        diagonal = factor.variance + (blocks @ blocks.mT).reshape(count * size, size)
        border = np.concatenate([errors, basis]) @ basis.T
        return self.likelihood.trials.quadratic_forms(Blocks(diagonal, border))

    @cached_property
    def _scores(self) -> Floats:
        return self.likelihood.trials.collect(self.residuals)

    @cached_property
    def _moved(self) -> Floats:
        return directions(self._scores, self.factor.structure.groups, self.factor.structure.entries)

    @cached_property
    def gradient(self) -> Floats:
        """The exact gradient, by the entries of the covariance and then by the fixed effects."""
        factor, likelihood, scores = self.factor, self.likelihood, self._scores
        weight_slopes = self.weights * (2 * self.residuals - likelihood.signs)
        totals = likelihood.trials.collect(self._logit_variances() * weight_slopes)
        through_weights = factor.discount(totals, factor.rest)[0]
        by_variance = traces(factor, factor.rest) + self._moved @ (through_weights - scores)
        by_fixed = (through_weights - 2 * scores)[factor.structure.random_count :]
        return np.concatenate([by_variance, by_fixed])

    def working_hessian(self) -> Floats:
        """The Hessian if the weights stood still: close enough to steer by."""
        factor, structure = self.factor, self.factor.structure
        variances = len(structure.entries)
        fixed = np.eye(structure.fixed_count, len(self._scores), structure.random_count)
        hessian = 2 * project(factor, np.vstack([self._moved, fixed]), factor.rest)
        hessian[:variances, :variances] -= pair_traces(factor, factor.rest)
        return hessian

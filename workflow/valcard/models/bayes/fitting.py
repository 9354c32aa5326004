"""Sampling one data set until it passes the gate or the attempts run out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from math import ceil

from numpy.random import Generator

from valcard.engines.stan.sampling import Effort
from valcard.models.bayes.posterior import Posterior
from valcard.models.bayes.problem import Problem
from valcard.rows import Fit, Floats
from valcard.study.schema import Sampler

type Attempt = Callable[[Effort, Generator], Mapping[str, Floats]]

_DRAWS = 2000  # over all chains; lp__ yields about a third as many effective draws
_ACCEPTANCE = (0.8, 0.92, 0.99, 0.997, 0.999)


def efforts(sampler: Sampler, whitened_size: int | None) -> Iterator[Effort]:
    """`whitened_size` counts the sampler's coordinates, if a sketch has made them near normal."""
    draws = sampler.draws or max(250, ceil(_DRAWS / sampler.chains))
    for attempt, acceptance in enumerate(_ACCEPTANCE[: sampler.attempts]):
        if whitened_size and not attempt:
            # Long steps cross a near-normal posterior in 7 of them, where 0.8 would often take 15.
            warmup, step_size = sampler.warmup or 50, 1.7 * whitened_size**-0.25
            yield Effort(sampler.chains, warmup, draws, 0.73, step_size)
        else:
            warmup = max(sampler.warmup or (0 if whitened_size else 500), 200 * attempt)
            yield Effort(sampler.chains, warmup, draws * 2 ** min(attempt, 3), acceptance)


def fit_with_retries(
    problem: Problem, attempt: Attempt, plan: Iterator[Effort], rng: Generator
) -> tuple[Fit, Posterior]:
    history: list[str] = []
    for effort in plan:
        posterior = Posterior(problem, attempt(effort, rng))
        convergence = posterior.convergence()
        history.append(
            f"Attempt {len(history) + 1}, {effort.chains} x {effort.draws} draws: {convergence}."
        )
        if convergence.passes:
            break
    fit = Fit(
        estimates=posterior.estimates(),
        status="ok" if convergence.passes else "unconverged",
        message="" if convergence.passes and len(history) == 1 else " ".join(history),
        diagnostics=asdict(convergence) | {"attempts": len(history)},
        tradeoffs=posterior.tradeoffs(),
        draws=posterior.named_draws(),
    )
    return fit, posterior

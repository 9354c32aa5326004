"""The card's sections in their order. Each builder returns None where it has nothing to show."""

from valcard.card.sections import (
    analyses,
    bayesian,
    changes,
    computation,
    coverage,
    power,
    record,
    recovery,
    size,
    subjects,
)

SECTIONS = (
    changes.changes,
    size.size,
    power.power,
    power.model_comparison,
    analyses.false_positives,
    recovery.population,
    recovery.standard_deviations,
    recovery.correlations,
    subjects.subjects,
    coverage.coverage,
    analyses.agreement,
    computation.computation,
    bayesian.calibration,
    bayesian.prior,
    bayesian.identifiability,
    record.record,
)

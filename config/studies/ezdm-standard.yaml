title: EZ diffusion model on the standard grid
model: ezdm
seed: 3131
replications: 25  # data sets per design; more give firmer answers, and finished ones are kept

# Any number under `design` or `truth` may be a list. Every combination is run.
design:
  subjects: [20, 50]
  trials: [30, 100, 300]  # per subject

truth:
  # Drift rate, boundary separation, and non-decision time in seconds. The noise SD is 1.
  population: {drift: 1.5, bound: 1.0, ndt: 0.3}
  subject:
    # On the link scale: bound and ndt are logged, so 0.2 means subjects differ by about 20%.
    sd: {drift: 0.3, bound: 0.2, ndt: 0.2}
    correlation: {drift~bound: 0.4}  # pairs left out are 0

# Both see the same data. The card judges the first and compares it with the second.
analyses:
  hierarchical: {}
  closed-form: {estimator: closed-form}

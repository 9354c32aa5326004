# A fault on purpose: this likelihood ignores the skew of response times, and the card catches it.
title: The textbook EZ likelihood on real diffusion trials
model: ezdm
seed: 3131
replications: 25
design:
  subjects: 20
  trials: [30, 100]
truth:
  population: {drift: 1.5, bound: 1.0, ndt: 0.3}  # natural scale
  subject:
    sd: {drift: 0.3, bound: 0.2, ndt: 0.2}  # link scale
    correlation: {drift~bound: 0.4}
analyses:
  textbook: {likelihood: textbook}

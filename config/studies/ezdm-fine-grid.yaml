title: EZ diffusion model on a finer grid, with 200 replications
model: ezdm
seed: 3131
replications: 200
design:
  subjects: [20, 50]
  trials: [30, 60, 100, 150, 300]
truth:
  population: {drift: 1.5, bound: 1.0, ndt: 0.3}  # natural scale
  subject:
    sd: {drift: 0.3, bound: 0.2, ndt: 0.2}  # link scale
    correlation: {drift~bound: 0.4}
analyses:
  hierarchical: {}
  closed-form: {estimator: closed-form}

title: Mixture model of visual working memory on the standard grid
model: mixture.py  # beside this file
seed: 3131
replications: 10
design:
  subjects: [20, 50]
  trials: [30, 100, 300]
truth:
  population: {kappa: 8, memory: 0.75}  # natural scale
  subject:
    sd: {kappa: 0.3, memory: 0.5}  # log and logit scale

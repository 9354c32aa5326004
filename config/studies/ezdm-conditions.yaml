title: Condition effects in the EZ diffusion model
model: ezdm
seed: 3131
replications: 200

design:
  subjects: [20, 40]  # in total, split evenly over the groups
  trials: 100  # per subject and condition
  factors:
    load: {levels: [high, low]}  # within subjects; coded -0.5, +0.5
    group: {levels: [young, old], between: subject}

truth:
  population:
    drift: 1.5
    bound: 1.0
    ndt: 0.3
    # Effects are the second level minus the first, on the link scale. Those left out are 0.
    drift.load: 0.3
    bound.group: 0.2  # the old group's boundary is about 22% wider
  subject:
    sd: {drift: 0.3, bound: 0.2, ndt: 0.2, drift.load: 0.15}
    correlation: {drift~bound: 0.4}

# With no `analyses`, every effect on every parameter is estimated, each within-subject effect
# may differ between subjects, and all that differs may correlate.

title: Ingroup and outgroup faces, crossed with subjects
model: mixed
response: RT
seed: 8675309
replications: 1000  # data sets per design; 1000 pin a power down to about 3 percentage points

# Any number under `design` or `truth` may be a list. Every combination is run.
design:
  subjects: 100  # try [25, 50, 100, 200]
  items: 50  # in total; every subject responds to every item
  factors:
    # Coded -0.5 and +0.5, so the effect is the second level minus the first.
    # Leave out `between` for a factor within both, or write `counterbalanced: true`.
    category: {levels: [ingroup, outgroup], between: item}

# The example of DeBruine and Barr (2021), in milliseconds. `valcard check` lists the term names.
# With no pilot, their rule of thumb is to make the residual variance about twice the by-subject
# or by-item variance. With a pilot, `valcard new --pilot` fills all of this in.
truth:
  population:
    Intercept: 800  # the grand mean
    category: [0, 50]  # no effect, for false positives, and 50 ms, for power
  subject:
    sd:
      Intercept: 100  # how much subjects differ in overall speed
      category: 40  # how much they differ in the effect
    correlation: {Intercept~category: 0.2}  # slower subjects have slightly larger effects
  item:
    sd: {Intercept: 80}  # how much faces differ
  residual: {sd: 200}  # trial-to-trial noise

# All see the same data, and the card judges the first. Leave this out for the maximal model alone.
analyses:
  maximal: {formula: "RT ~ category + (1 | item) + (1 + category | subject)"}
  by-subject: {anova: subject}
  by-item: {anova: item}

targets: {power: 0.8, alpha: 0.05}  # changing these refits nothing

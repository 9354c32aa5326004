title: Ingroup and outgroup faces, with 5,000 replications
model: mixed
response: RT
seed: 8675309
replications: 5000
design:
  subjects: 100
  items: 50
  factors:
    category: {levels: [ingroup, outgroup], between: item}
truth:
  population: {Intercept: 800, category: [0, 50]}
  subject:
    sd: {Intercept: 100, category: 40}
    correlation: {Intercept~category: 0.2}
  item:
    sd: {Intercept: 80}
  residual: {sd: 200}
analyses:
  maximal: {formula: "RT ~ category + (1 | item) + (1 + category | subject)"}
  by-subject: {anova: subject}
  by-item: {anova: item}

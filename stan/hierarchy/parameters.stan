// The parameters of the hierarchy, in coordinates where the posterior is near standard normal.
// Only these are written out, and valcard repeats transform.stan on the draws.
parameters {
  vector[n_population] population_z;
  vector[n_varying + n_correlations] variation_z;
  matrix[n_subjects, n_varying] deviation_z;
}

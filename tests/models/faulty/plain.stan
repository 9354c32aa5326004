// Normal trials around normal subjects, written without valcard's coordinates, with two faults
// that the data can switch on.
data {
  #include hierarchy/data.stan
  vector[N] y;
  int drops_jacobian;
  int ignores_data;
}
parameters {
  vector[1] population;
  real log_sd;
  vector[n_subjects] z;
}
transformed parameters {
  array[1] real sd = {exp(log_sd)};
  array[1] vector[n_subjects] deviation = {sd[1] * z};
}
model {
  #include hierarchy/priors.stan
  z ~ std_normal();
  if (!drops_jacobian) {
    target += log_sd;
  }
  if (!ignores_data) {
    y ~ normal(population[1] + deviation[1][cell_subject[cell]], 1);
  }
}

// The hierarchical EZ diffusion model. Each row summarises one cell's trials.
data {
  #include hierarchy/data.stan
  #include functions/decision_time_data.stan
  vector[N] n_trials;
  vector[N] n_upper;
  vector[N] mean_rt;
  vector[N] var_rt;
  real higher_cumulants; // 1, or 0 for the textbook likelihood
}
transformed data {
  vector[N] per_trial = higher_cumulants ./ n_trials;
  vector[N] per_pair = 2 ./ (n_trials - 1);
  vector[N] twice_upper = 2 * n_upper;
}
#include hierarchy/parameters.stan
model {
  #include hierarchy/model.stan
  vector[N] half_bound = exp(eta[ : , 2] - log2());
  vector[N] x = eta[ : , 1] .* half_bound;
  #include functions/decision_time.stan

  target += dot_product(twice_upper, x) - dot_product(n_trials, log(1 + exp(x + x)));

  // Times are in units of (bound / 2)^2 from here on.
  vector[N] time_unit = square(half_bound);
  vector[N] spread_rt = var_rt ./ square(time_unit);
  vector[N] W = per_trial .* k4 + per_pair .* square(k2);
  vector[N] rate = k2 ./ W;
  vector[N] shape = rate .* k2;
  vector[N] scaled = rate .* spread_rt;
  target += dot_product(shape, log(scaled)) - sum(scaled) - sum(lgamma(shape));

  vector[N] slope = (per_trial .* k3) ./ W;
  vector[N] residual = (mean_rt - exp(eta[ : , 3])) ./ time_unit - k1 - slope .* (spread_rt - k2);
  vector[N] trial_variance = k2 - slope .* k3;
  target += -0.5 * (dot_product(n_trials, square(residual) ./ trial_variance)
                    + sum(log(trial_variance)))
            - 2 * sum(eta[ : , 2]);
}

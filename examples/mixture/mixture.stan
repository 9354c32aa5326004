data {
  #include hierarchy/data.stan
  vector[N] error; // radians
}
transformed data {
  vector[N] cosine = cos(error);
}
#include hierarchy/parameters.stan
model {
  #include hierarchy/model.stan
  vector[n_cells] kappa = exp(eta[ : , 1]);
  vector[n_cells] log_bessel;
  for (c in 1 : n_cells) {
    log_bessel[c] = log_modified_bessel_first_kind(0, kappa[c]);
  }
  // A trial's density is (1 - memory) (1 + odds of memory x von Mises / uniform) / (2 pi).
  vector[n_cells] log_odds = eta[ : , 2] - log_bessel;
  vector[n_cells] log_guess = -log1p_exp(eta[ : , 2]);
  target += sum(log_guess[cell] + log1p_exp(log_odds[cell] + kappa[cell] .* cosine));
}

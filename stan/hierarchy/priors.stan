// Adds the study file's priors of `population` and `sd`.
for (k_ in 1 : n_population + n_varying) {
  real z_;
  if (k_ > n_population) {
    z_ = sd[k_ - n_population];
  } else {
    // A dot product picks one element without turning the vector into an array of structs.
    vector[n_population] pick_ = one_hot_vector(n_population, k_);
    z_ = dot_product(pick_, population);
  }
  z_ = (z_ - prior_location[k_]) / prior_scale[k_];
  if (prior_family[k_] == 1) { // normal
    target += -0.5 * square(z_);
  } else if (prior_family[k_] == 2) { // Student's t
    target += -0.5 * (prior_shape[k_] + 1) * log1p(square(z_) / prior_shape[k_]);
  } else if (prior_family[k_] == 3) { // logistic
    target += z_ - 2 * log1p_exp(z_);
  } else { // gamma
    target += (prior_shape[k_] - 1) * log(z_) - z_;
  }
}

// Defines population, sd and deviation from the sampler's coordinates, and adds the log density
// of the correlations and the deviations, and all log Jacobians. docs/methods-diffusion.md derives
// it. Work over subjects is done on whole vectors, which stanc --O1 keeps as structs of arrays on
// two conditions: none is indexed in a loop, and each assignment reads at least one that is not
// an element of an array. Local names end in _ so that they cannot clash with a model's own.
vector[n_population] population;
array[n_varying] real sd;
array[n_varying] vector[n_subjects] deviation;
{
  vector[n_varying + n_correlations] variation_ = variation_centre
                                                 + variation_spread * variation_z;
  array[n_varying] real reliability_;
  for (k_ in 1 : n_varying) {
    // Near linear where the noise hides an SD, and logarithmic above.
    real softened_ = log1p_exp(variation_[k_] / sd_bend);
    real ratio_ = sinh(sd_bend * softened_);
    real total_ = 1 + square(ratio_);
    sd[k_] = sd_noise[k_] * ratio_;
    reliability_[k_] = 1 - inv(total_);
    target += variation_[k_] / sd_bend - softened_ + 0.5 * log(total_);
  }

  // The covariance is root * root', from the SDs and the canonical partial correlations.
  matrix[n_varying, n_varying] root_ = rep_matrix(0, n_varying, n_varying);
  array[n_varying] real rest_ = sd;
  int pair_ = 0;
  for (k_ in 1 : n_varying) {
    root_[k_, k_] = rest_[k_];
    target += -n_subjects * log(rest_[k_]);
    for (j_ in k_ + 1 : (n_correlations ? n_varying : 0)) {
      pair_ += 1;
      // The data say less about a correlation when either SD is small.
      real width_ = inv_sqrt(1 + correlation_gain * reliability_[j_] * reliability_[k_]);
      real angle_ = width_ * variation_[n_varying + pair_];
      real stretch_ = cosh(angle_);
      root_[j_, k_] = rest_[j_] * tanh(angle_);
      rest_[j_] /= stretch_;
      target += log(width_) - (2 * lkj_shape + n_varying - 1 - k_) * log(stretch_);
    }
  }
  array[n_varying, n_varying] real inverse_root_;
  for (k_ in 1 : n_varying) {
    inverse_root_[k_, k_] = inv(root_[k_, k_]);
    for (j_ in k_ + 1 : n_varying) {
      real total_ = root_[j_, k_] * inverse_root_[k_, k_];
      for (m_ in k_ + 1 : j_ - 1) {
        total_ += root_[j_, m_] * inverse_root_[m_, k_];
      }
      inverse_root_[j_, k_] = -total_ / root_[j_, j_];
    }
  }

  // The larger the SDs, the less certain the population terms.
  matrix[n_population, n_population] spread_ = population_noise;
  for (r_ in 1 : n_loadings) {
    spread_ += tcrossprod(population_loading[r_] * root_);
  }
  matrix[n_population, n_population] spread_root_ = cholesky_decompose(spread_);
  for (k_ in 1 : n_population) {
    target += log(spread_root_[k_, k_]);
  }
  population = population_centre + spread_root_ * population_z;
  if (n_varying) {
    population = population + population_slope * variation_z;
  }

  // For all subjects at once, factor precision + information = L L' and solve L y = score.
  array[n_varying, n_varying] real precision_;
  array[n_varying, n_varying] vector[n_subjects] below_; // L below its diagonal
  array[n_varying] vector[n_subjects] diagonal_of_L_;
  vector[n_subjects] determinant_of_L_ = rep_vector(1, n_subjects);
  for (j_ in 1 : n_varying) {
    vector[n_subjects] y_ = subject_score[j_] + subject_score_slope[j_] * population;
    for (k_ in 1 : j_) {
      precision_[j_, k_] = inverse_root_[j_, j_] * inverse_root_[j_, k_];
      for (m_ in j_ + 1 : n_varying) {
        precision_[j_, k_] += inverse_root_[m_, j_] * inverse_root_[m_, k_];
      }
      vector[n_subjects] entry_ = subject_information[j_, k_]
                                 + rep_vector(precision_[j_, k_], n_subjects);
      for (m_ in 1 : k_ - 1) {
        entry_ = entry_ - below_[j_, m_] .* below_[k_, m_];
      }
      if (k_ < j_) {
        below_[j_, k_] = entry_ ./ diagonal_of_L_[k_];
        y_ = y_ - below_[j_, k_] .* deviation[k_];
      } else {
        diagonal_of_L_[j_] = sqrt(entry_);
      }
    }
    deviation[j_] = y_ ./ diagonal_of_L_[j_];
    determinant_of_L_ = determinant_of_L_ .* diagonal_of_L_[j_];
  }
  target += -sum(log(determinant_of_L_));
  // Solve L' deviation = y + z, with z skewed and curved where the likelihood is, and add the
  // deviations' exact normal density.
  array[n_varying] vector[n_subjects] squared_;
  for (back_ in 1 : n_varying) {
    int k_ = n_varying + 1 - back_;
    vector[n_subjects] x_ = deviation_z[ : , k_];
    if (is_skewed[k_]) {
      vector[n_subjects] bend_ = sqrt(square(x_) + 2);
      target += sum(log(subject_stretch[k_] + subject_skew[k_] .* (x_ ./ bend_)));
      x_ = subject_stretch[k_] .* x_ + subject_skew[k_] .* (bend_ - sqrt2());
      squared_[k_] = square(x_);
    }
    for (j_ in k_ + 1 : n_varying) {
      if (is_curved[j_, k_]) {
        x_ = x_ + subject_curve[j_, k_] .* squared_[j_];
      }
    }
    x_ = x_ + deviation[k_];
    for (j_ in k_ + 1 : n_varying) {
      x_ = x_ - below_[j_, k_] .* deviation[j_];
    }
    deviation[k_] = x_ ./ diagonal_of_L_[k_];
    target += -0.5 * precision_[k_, k_] * dot_self(deviation[k_]);
    for (j_ in k_ + 1 : n_varying) {
      target += -precision_[j_, k_] * dot_product(deviation[j_], deviation[k_]);
    }
  }
}

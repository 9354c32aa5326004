// The parameters of the hierarchy, in coordinates where the posterior is near standard normal.
// docs/methods-diffusion.md derives them. Work over subjects is done on whole vectors, which
// stanc --O1 keeps as structs of arrays on two conditions: none is indexed in a loop, and each
// assignment reads at least one that is not an element of an array.
parameters {
  vector[n_population] population_z;
  vector[n_varying + n_correlations] variation_z;
  matrix[n_subjects, n_varying] deviation_z;
}
transformed parameters {
  vector[n_population] population;
  array[n_varying] real sd;
  array[n_correlations] real correlation;
  array[n_varying] vector[n_subjects] deviation;
  // The log density of the correlations and the deviations, and all log Jacobians.
  real log_hierarchy = 0;
  {
    vector[n_varying + n_correlations] variation = variation_centre
                                                   + variation_spread * variation_z;
    array[n_varying] real reliability;
    for (k in 1 : n_varying) {
      // Near linear where the noise hides an SD, and logarithmic above.
      real softened = log1p_exp(variation[k] / sd_bend);
      real ratio = sinh(sd_bend * softened);
      real total = 1 + square(ratio);
      sd[k] = sd_noise[k] * ratio;
      reliability[k] = 1 - inv(total);
      log_hierarchy += variation[k] / sd_bend - softened + 0.5 * log(total);
    }

    // The covariance is root * root', from the SDs and the canonical partial correlations.
    matrix[n_varying, n_varying] root = rep_matrix(0, n_varying, n_varying);
    array[n_varying] real rest = sd;
    int pair = 0;
    for (k in 1 : n_varying) {
      root[k, k] = rest[k];
      log_hierarchy -= n_subjects * log(rest[k]);
      for (j in k + 1 : (n_correlations ? n_varying : 0)) {
        pair += 1;
        // The data say less about a correlation when either SD is small.
        real width = inv_sqrt(1 + correlation_gain * reliability[j] * reliability[k]);
        real angle = width * variation[n_varying + pair];
        real stretch = cosh(angle);
        root[j, k] = rest[j] * tanh(angle);
        rest[j] /= stretch;
        log_hierarchy += log(width) - (2 * lkj_shape + n_varying - 1 - k) * log(stretch);
        real covariance = 0;
        for (m in 1 : k) {
          covariance += root[j, m] * root[k, m];
        }
        correlation[pair] = covariance / (sd[j] * sd[k]);
      }
    }
    array[n_varying, n_varying] real inverse_root;
    for (k in 1 : n_varying) {
      inverse_root[k, k] = inv(root[k, k]);
      for (j in k + 1 : n_varying) {
        real total = root[j, k] * inverse_root[k, k];
        for (m in k + 1 : j - 1) {
          total += root[j, m] * inverse_root[m, k];
        }
        inverse_root[j, k] = -total / root[j, j];
      }
    }

    // The larger the SDs, the less certain the population terms.
    matrix[n_population, n_population] spread = population_noise;
    for (r in 1 : n_loadings) {
      spread += tcrossprod(population_loading[r] * root);
    }
    matrix[n_population, n_population] spread_root = cholesky_decompose(spread);
    for (k in 1 : n_population) {
      log_hierarchy += log(spread_root[k, k]);
    }
    population = population_centre + spread_root * population_z;
    if (n_varying) {
      population = population + population_slope * variation_z;
    }

    // For all subjects at once, factor precision + information = L L' and solve L y = score.
    array[n_varying, n_varying] real precision;
    array[n_varying, n_varying] vector[n_subjects] below; // L below its diagonal
    array[n_varying] vector[n_subjects] diagonal_of_L;
    for (j in 1 : n_varying) {
      vector[n_subjects] y = subject_score[j] + subject_score_slope[j] * population;
      for (k in 1 : j) {
        precision[j, k] = inverse_root[j, j] * inverse_root[j, k];
        for (m in j + 1 : n_varying) {
          precision[j, k] += inverse_root[m, j] * inverse_root[m, k];
        }
        vector[n_subjects] entry = subject_information[j, k]
                                   + rep_vector(precision[j, k], n_subjects);
        for (m in 1 : k - 1) {
          entry = entry - below[j, m] .* below[k, m];
        }
        if (k < j) {
          below[j, k] = entry ./ diagonal_of_L[k];
          y = y - below[j, k] .* deviation[k];
        } else {
          diagonal_of_L[j] = sqrt(entry);
        }
      }
      deviation[j] = y ./ diagonal_of_L[j];
      log_hierarchy -= sum(log(diagonal_of_L[j]));
    }
    // Solve L' deviation = y + z, and add the deviations' exact normal density.
    for (back in 1 : n_varying) {
      int k = n_varying + 1 - back;
      vector[n_subjects] x = deviation[k] + deviation_z[ : , k];
      for (j in k + 1 : n_varying) {
        x = x - below[j, k] .* deviation[j];
      }
      deviation[k] = x ./ diagonal_of_L[k];
      log_hierarchy -= 0.5 * precision[k, k] * dot_self(deviation[k]);
      for (j in k + 1 : n_varying) {
        log_hierarchy -= precision[j, k] * dot_product(deviation[j], deviation[k]);
      }
    }
  }
}

// Adds the hierarchy and its priors, and defines eta: each parameter's link-scale value by cell.
#include hierarchy/transform.stan
matrix[n_cells, n_parameters] eta;
for (p_ in 1 : n_parameters) {
  vector[n_cells] value_ = population_codes[p_] * population;
  for (k_ in 1 : n_varying) {
    if (varying_parameter[k_] != p_) {
      continue;
    }
    if (is_effect[k_]) {
      value_ = value_ + varying_codes[k_] .* deviation[k_][cell_subject];
    } else if (cells_are_subjects) {
      value_ = value_ + deviation[k_];
    } else {
      value_ = value_ + deviation[k_][cell_subject];
    }
  }
  eta[ : , p_] = value_;
}
#include hierarchy/priors.stan

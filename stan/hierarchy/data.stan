// What valcard passes to every program, beside the simulator's own columns.
// A cell is one subject in one condition.
int N; // rows of data
int n_cells;
int n_subjects;
int n_parameters;
int n_population; // means and effects
int n_varying; // terms that differ between subjects
int n_correlations; // all pairs of them, or none
array[N] int cell; // of each row
array[n_cells] int cell_subject;
int cells_are_subjects;
array[n_parameters] matrix[n_cells, n_population] population_codes;
array[n_varying] vector[n_cells] varying_codes;
array[n_varying] int varying_parameter;
array[n_varying] int is_effect;

// The priors of the population terms, then of the SDs.
array[n_population + n_varying] int prior_family;
array[n_population + n_varying] real prior_location, prior_scale, prior_shape;
real lkj_shape;

// A Gaussian sketch of the posterior. It sets the sampler's coordinates, never its target.
array[n_varying, n_varying] vector[n_subjects] subject_information;
array[n_varying] vector[n_subjects] subject_score;
array[n_varying] matrix[n_subjects, n_population] subject_score_slope;
array[n_varying] int is_skewed;
array[n_varying] vector[n_subjects] subject_skew, subject_stretch;
array[n_varying, n_varying] int is_curved;
array[n_varying, n_varying] vector[n_subjects] subject_curve;
vector[n_varying + n_correlations] variation_centre;
matrix[n_varying + n_correlations, n_varying + n_correlations] variation_spread;
array[n_varying] real sd_noise;
real sd_bend;
real correlation_gain;
vector[n_population] population_centre;
matrix[n_population, n_varying + n_correlations] population_slope;
matrix[n_population, n_population] population_noise;
int n_loadings;
array[n_loadings] matrix[n_population, n_varying] population_loading;

// Defines k1 to k4, the cumulants of a diffusion's decision time at a boundary separation of 2,
// from the vector x = drift * bound / 2. For another separation, multiply the n-th by
// (bound / 2)^(2 n).
//
// k1 is tanh(x) / x. Lambert's continued fraction for it, cut after 2 J levels, is a sum of J
// terms weight / (1 + node * x^2), and the n-th cumulant is a like sum of their n-th powers. All
// terms are positive, so nothing cancels at zero drift, in values or gradients. The data hold
// rules of growing J, each with the x^2 that it reaches.
//
// These are statements, since a call to a function would turn x into an array of structs.
vector[N] x2 = square(x);
// A norm stands in for max(x2), which would do the same.
real largest_x2 = dot_self(square(square(x2))) ^ 0.125;
int rule = 1;
while (rule < n_rules && rule_reach[rule] < largest_x2) {
  rule += 1;
}
int J = rule_terms[rule];
matrix[N, J] term = inv(1 + x2 * rule_nodes[rule, 1 : J]);
matrix[N, J] term2 = square(term);
vector[N] k1 = term * rule_weights[rule, 1, 1 : J];
vector[N] k2 = term2 * rule_weights[rule, 2, 1 : J];
vector[N] k3 = (term2 .* term) * rule_weights[rule, 3, 1 : J];
vector[N] k4 = square(term2) * rule_weights[rule, 4, 1 : J];

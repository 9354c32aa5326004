// The rules that decision_time.stan sums, padded to one length.
int n_rules;
array[n_rules] int rule_terms;
array[n_rules] real rule_reach;
array[n_rules] row_vector[max(rule_terms)] rule_nodes;
array[n_rules, 4] vector[max(rule_terms)] rule_weights;

// Its log density is one cumulant of the decision time, so that log_prob gives value and gradient.
data {
  #include functions/decision_time_data.stan
  int order;
}
transformed data {
  int N = 1;
}
parameters {
  vector[N] x;
}
model {
  #include functions/decision_time.stan
  target += (order == 1) * sum(k1) + (order == 2) * sum(k2) + (order == 3) * sum(k3)
            + (order == 4) * sum(k4);
}

# Writes the baseline: the Stan program that brms makes of the EZ diffusion likelihood, and the
# Stan data of each CSV file. Usage: Rscript ezdm.R PROGRAM.stan DATA.csv ...
suppressPackageStartupMessages(library(brms))
arguments <- commandArgs(trailingOnly = TRUE)

likelihood <- "
real ezdm_lpdf(real mean_rt, real mu, real bound, real ndt, real var_rt, int n_upper, int n) {
  real x = mu * bound / 2;
  real s = square(x);
  real z2 = square(bound / 2);
  real k1, k2, k3, k4;
  if (s < 0.0025) {
    k1 = 1 - s * (1.0 / 3 - s * 2.0 / 15);
    k2 = 2.0 / 3 - s * (8.0 / 15 - s * 34.0 / 105);
    k3 = 16.0 / 15 - s * (136.0 / 105 - s * 992.0 / 945);
    k4 = 272.0 / 105 - s * (3968.0 / 945 - s * 44224.0 / 10395);
  } else {
    real t = tanh(x);
    real c = 1 - square(t);
    k1 = t / x;
    k2 = (k1 - c) / s;
    k3 = (3 * k2 - 2 * k1 * c) / s;
    k4 = (5 * k3 - 2 * c * (k2 + 2 * square(k1))) / s;
  }
  k1 *= z2;
  k2 *= square(z2);
  k3 *= z2 ^ 3;
  k4 *= z2 ^ 4;
  real W = k4 / n + 2 * square(k2) / (n - 1);
  real C = k3 / n;
  return binomial_logit_lpmf(n_upper | n, 2 * x) + gamma_lpdf(var_rt | square(k2) / W, k2 / W)
    + normal_lpdf(mean_rt | ndt + k1 + C / W * (var_rt - k2), sqrt(k2 / n - square(C) / W));
}"
family <- custom_family(
  "ezdm", dpars = c("mu", "bound", "ndt"), links = c("identity", "log", "log"),
  lb = c(NA, 0, 0), type = "real", vars = c("vreal1[n]", "vint1[n]", "vint2[n]")
)
formula <- bf(
  mean_rt | vreal(var_rt) + vint(n_upper, n_trials) ~ 1 + (1 | p | subject),
  bound ~ 1 + (1 | p | subject),
  ndt ~ 1 + (1 | p | subject),
  family = family
)
priors <- c(
  prior(cauchy(0, 1), class = Intercept),
  prior(normal(0, 0.5), class = Intercept, dpar = bound),
  prior(normal(-1.5, 0.5), class = Intercept, dpar = ndt),
  prior(exponential(1), class = sd),
  prior(exponential(2), class = sd, dpar = bound),
  prior(exponential(2), class = sd, dpar = ndt),
  prior(lkj(2), class = cor)
)
functions <- stanvar(scode = likelihood, block = "functions")

code <- stancode(formula, read.csv(arguments[2]), prior = priors, stanvars = functions)
writeLines(code, arguments[1])
for (file in arguments[-1]) {
  data <- standata(formula, read.csv(file), prior = priors, stanvars = functions)
  jsonlite::write_json(unclass(data), sub("csv$", "json", file), auto_unbox = TRUE, digits = NA)
}

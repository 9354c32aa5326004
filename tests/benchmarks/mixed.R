# Usage: mixed.R FORMULA FAMILY FILE...
# Fits and tests each data file with lmerTest or glmer at their defaults. Prints the seconds as JSON.
suppressMessages(library(lmerTest))
arguments <- commandArgs(TRUE)

fit_and_test <- function(formula, data, family) {
  fit <- if (family == "binomial") glmer(formula, data, binomial) else lmer(formula, data)
  coef(summary(fit))
}

timed <- function(file) {
  data <- read.csv(file, colClasses = c(subject = "factor", item = "factor"))
  used <- system.time(fit_and_test(as.formula(arguments[1]), data, arguments[2]))
  used[["user.self"]] + used[["sys.self"]]
}

# The first fit of a session loads code, which a long simulation pays for only once.
invisible(fit_and_test(Reaction ~ Days + (1 | Subject), sleepstudy, "gaussian"))
invisible(fit_and_test(incidence > 0 ~ period + (1 | herd), cbpp, "binomial"))
results <- suppressMessages(suppressWarnings(lapply(arguments[-(1:2)], timed)))
cat(jsonlite::toJSON(results, digits = NA, auto_unbox = TRUE))

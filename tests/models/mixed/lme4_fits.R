# Fits each case of a JSON file with lmerTest or glmer, and evaluates lme4's own deviance function
# at valcard's estimates. Prints JSON.
suppressMessages(library(lmerTest))

# One spelling for "(Intercept)" and "Intercept", "k[q]" and "kq", "a:b" and "b:a".
plain <- function(names) {
  parts <- strsplit(gsub("[][()]", "", names), ":")
  vapply(parts, function(each) paste(sort(each), collapse = ":"), "")
}

# The entries of Cholesky's factor, by way of QR, which also works for a singular matrix.
triangle <- function(covariance) {
  sd <- pmax(sqrt(diag(covariance)), 1e-150)
  parts <- eigen(covariance / outer(sd, sd), symmetric = TRUE)
  upper <- qr.R(qr(sqrt(pmax(parts$values, 0)) * t(parts$vectors), tol = 0))
  lower <- sd * t(upper * ifelse(diag(upper) < 0, -1, 1))
  lower[lower.tri(lower, diag = TRUE)]
}

as_theta <- function(case, columns) {
  blocks <- Map(function(group, terms) {
    ours <- case$groups[[match(plain(group), plain(names(case$groups)))]]
    at <- match(plain(terms), plain(unlist(ours$terms)))
    triangle(matrix(unlist(ours$covariance), length(ours$terms))[at, at, drop = FALSE])
  }, names(columns), columns)
  unlist(blocks, use.names = FALSE) / case$scale
}

fit_case <- function(case, data, only_deviance = FALSE, start = NULL) {
  search <- list(rhoend = 1e-9, maxfun = 1e5)
  if (!is.null(start)) search$rhobeg <- 1e-4
  formula <- as.formula(case$formula)
  if (case$family == "gaussian") {
    control <- lmerControl("bobyqa", optCtrl = search)
    reml <- case$method == "REML"
    lmer(formula, data, reml, control, start, devFunOnly = only_deviance)
  } else {
    control <- glmerControl("bobyqa", optCtrl = search, tolPwrss = 1e-11)
    glmer(formula, data, binomial, control, devFunOnly = only_deviance)
  }
}

# Numerical derivatives fail on badly scaled data, so for them lme4's optimum is moved to a
# standardised x. `back` turns the fixed effects there into the original ones.
standardised <- function(case, fit, data) {
  fixed <- fixef(fit)
  back <- diag(length(fixed))
  theta <- getME(fit, "theta")
  if (case$kind == "scaled") {
    move <- matrix(c(1, 0, mean(data$x), sd(data$x)), 2)
    at <- match(c("(Intercept)", "x"), names(fixed))
    back[at, at] <- solve(move)
    covariances <- VarCorr(fit)
    covariances$s <- move %*% covariances$s %*% t(move)
    theta <- unlist(lapply(covariances, triangle), use.names = FALSE) / sigma(fit)
    data$x <- scale(data$x)[, 1]
    if (case$family == "gaussian") data$y <- scale(data$y)[, 1]
  }
  list(data = data, theta = theta, fixed = solve(back, fixed), back = back)
}

# glmer skips its Hessian when a fit is singular or large, so it is taken here with glmer's routine.
hessian_se <- function(case, moved) {
  deviance <- fit_case(case, moved$data, only_deviance = TRUE)
  with_step <- function(step) {
    hessian <- lme4:::deriv12(deviance, c(moved$theta, moved$fixed), delta = step)$Hessian
    parts <- eigen(hessian, symmetric = TRUE)
    curved <- parts$values > 1e-3
    vectors <- moved$back %*% parts$vectors[-seq_along(moved$theta), curved]
    sqrt(2 * vectors^2 %*% (1 / parts$values[curved]))[, 1]
  }
  # A wide step is biased, and a narrow one can meet a jump left by the deviance's inner search.
  apply(sapply(c(1e-2, 1e-3, 1e-4), with_step), 1, median)
}

compare <- function(case) {
  data <- read.csv(case$file)
  data[c("s", "i", "g", "t", "k")] <- lapply(data[c("s", "i", "g", "t", "k")], factor)
  contrasts(data$k) <- contr.treatment(levels(data$k)) - 1 / 3
  fit <- fit_case(case, data)
  table <- coef(summary(fit))
  order <- match(plain(names(case$fixed)), plain(rownames(table)))
  ours <- as_theta(case, getME(fit, "cnms"))
  modes <- as.data.frame(ranef(fit, condVar = FALSE))
  found <- list(
    criterion = -2 * as.numeric(logLik(fit)),
    estimate = table[order, "Estimate"],
    printed_se = table[order, "Std. Error"],
    modes = modes$condval[modes$grpvar == "s" & modes$term == "(Intercept)"]
  )
  moved <- standardised(case, fit, data)
  if (case$family == "binomial") {
    ours <- c(ours, unlist(case$fixed)[order(order)])
    found$se <- hessian_se(case, moved)[order]
  } else {
    if (case$kind == "scaled") fit <- fit_case(case, moved$data, start = moved$theta)
    found$se <- found$printed_se
    found$df <- contest(fit, moved$back, joint = FALSE)$df[order]
    if ("kq" %in% rownames(table)) {
      test <- contestMD(fit, moved$back[match(c("kq", "kr"), rownames(table)), ])
      found$joint <- c(test$`F value`, test$DenDF)
    }
  }
  c(found, at_ours = fit_case(case, data, only_deviance = TRUE)(ours))
}

cases <- jsonlite::read_json(commandArgs(TRUE)[1])
attempt <- function(case) tryCatch(compare(case), error = function(e) list(error = e$message))
results <- suppressMessages(suppressWarnings(lapply(cases, attempt)))
cat(jsonlite::toJSON(results, digits = NA, auto_unbox = TRUE))

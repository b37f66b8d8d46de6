# Writes outliers.json: scaling and outlier answers from R, with their inputs.
# Needs R 4.5 with jsonlite, mvoutlier and outliers. Run from the repository root:
#   Rscript tests/reference/outliers.R
suppressMessages(library(mvoutlier))
set.seed(1)

samples <- list(
  normal = round(rnorm(25), 3),
  one_high = round(c(rnorm(19), 5), 3),
  one_low = round(c(-4.2, rnorm(11)), 3),
  skewed = round(rlnorm(40), 3)
)
univariate <- lapply(samples, function(x) {
  test <- outliers::grubbs.test(x)
  list(
    x = x,
    statistic = unname(test$statistic["G"]),
    one_sided = test$p.value,
    zscore = as.vector(scale(x)),
    mad = (x - median(x)) / mad(x),
    quartiles = unname(quantile(x, c(0.25, 0.75)))
  )
})

contaminated <- function(n, p, bad, shift) {
  x <- matrix(rnorm(n * p), n) %*% chol(0.5 + 0.5 * diag(p))
  x[seq_len(bad), ] <- x[seq_len(bad), ] + rep(shift * (-1)^seq_len(p), each = bad)
  round(x, 3)
}
tables <- list(
  clean = contaminated(150, 3, 0, 0),
  shifted = contaminated(150, 3, 15, 4),
  twelve = contaminated(120, 12, 12, 3)
)
mahalanobis_answers <- lapply(tables, function(x) {
  mcd <- robustbase::covMcd(x)
  adaptive <- arw(x, mcd$center, mcd$cov)
  list(X = x, squared = mahalanobis(x, mcd$center, mcd$cov), cutoff = adaptive$cn, flagged = !adaptive$w)
})

pcout_answers <- lapply(list(tall = contaminated(60, 4, 5, 3), wide = contaminated(20, 30, 2, 3)), function(x) {
  found <- pcout(x)
  list(X = x, weights = found$wfinal, location = found$wloc, scatter = found$wscat, flagged = found$wfinal01 == 0)
})

jsonlite::write_json(
  list(univariate = univariate, mahalanobis = mahalanobis_answers, pcout = pcout_answers),
  "tests/reference/outliers.json",
  digits = 12, auto_unbox = TRUE
)

# Writes fuzzy.json: e1071's cmeans from given centres, run to convergence.
# Run from this folder with: Rscript fuzzy.R
set.seed(1)
x <- round(matrix(rnorm(120), 40) + 3 * matrix(rep_len(c(0, 1, 0, 1, 1, 0, 0), 120), 40), 2)
init <- x[c(1, 2, 4), ] + 0.25
weights <- rep_len(c(1, 3, 2), 40)

case <- function(m, w) {
  fit <- e1071::cmeans(x, init, m = m, weights = w, iter.max = 5000, control = list(reltol = 1e-15))
  list(m = m, weights = w, centres = unname(fit$centers), memberships = unname(fit$membership),
       objective = fit$withinerror)
}

cases <- list(case(2, rep(1, 40)), case(1.3, rep(1, 40)), case(3, rep(1, 40)), case(2, weights))
jsonlite::write_json(list(x = x, init = init, cases = cases), "fuzzy.json", digits = 9, auto_unbox = TRUE)

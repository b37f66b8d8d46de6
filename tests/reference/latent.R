# Writes latent.json: poLCA's best fits to simulated answers, with and without missing values.
# Run from this folder with: Rscript latent.R
set.seed(1)
class <- sample(3, 300, replace = TRUE, prob = c(0.5, 0.3, 0.2))
answers <- function(levels) {
  odds <- matrix(rgamma(3 * levels, 0.7) + 0.1, 3)
  sapply(class, function(c) sample(levels, 1, prob = odds[c, ]))
}
whole <- as.data.frame(sapply(c(2, 2, 3, 4, 2, 5, 3, 3), answers))
holed <- whole
holed[matrix(runif(2400) < 0.1, 300)] <- NA

case <- function(x, k) {
  fit <- poLCA::poLCA(cbind(V1, V2, V3, V4, V5, V6, V7, V8) ~ 1, x, k, maxiter = 20000, tol = 1e-12,
                      na.rm = FALSE, nrep = 30, verbose = FALSE, calc.se = FALSE)
  order <- order(-fit$P)
  list(missing = anyNA(x), k = k, log_likelihood = fit$llik, n_parameters = fit$npar, aic = fit$aic, bic = fit$bic,
       weights = fit$P[order], probabilities = unname(lapply(fit$probs, function(p) unname(p[order, ]))),
       memberships = fit$posterior[1:20, order])
}

cases <- list(case(whole, 2), case(whole, 3), case(holed, 3))
jsonlite::write_json(list(whole = unname(as.matrix(whole)), holed = unname(as.matrix(holed)), cases = cases),
                     "latent.json", digits = 8, auto_unbox = TRUE, na = "null")

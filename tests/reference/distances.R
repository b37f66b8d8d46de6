# Writes distances.json: the answers of R's dist, daisy and pam. Run it in this folder.
library(cluster)
library(jsonlite)
set.seed(1)

with_gaps <- function(x, count) replace(x, sample(length(x), count), NA)
numbers <- with_gaps(matrix(round(rnorm(60), 2), 12), 12)
flags <- with_gaps(matrix(rbinom(60, 1, 0.3), 12), 8)
plain <- lapply(
  c(euclidean = "euclidean", manhattan = "manhattan", maximum = "maximum", canberra = "canberra"),
  function(method) c(dist(numbers, method))
)

n <- 14
steps <- c("none", "few", "some", "many", "all")
mixed <- data.frame(
  size = with_gaps(round(rnorm(n, -20, 5), 1), 3),
  constant = rep(3, n),
  amount = ordered(with_gaps(sample(c("few", "many", "all"), n, TRUE), 2), steps),
  colour = factor(with_gaps(sample(c("red", "green", "blue"), n, TRUE), 2)),
  rare = with_gaps(runif(n) < 0.3, 2),
  member = factor(sample(c("no", "yes"), n, TRUE))
)
weights <- c(2, 0.5, 1, 3, 1.5, 1)
gower <- function(...) c(suppressWarnings(daisy(mixed, "gower", ...)))

# Small whole numbers give many ties, which decide where PAM ends.
pam_case <- function(case) {
  x <- if (case %% 3) matrix(sample(0:6, 90, TRUE), 30) else matrix(round(rnorm(90), 2), 30)
  k <- 1 + case %% 8
  metric <- if (case %% 2) "manhattan" else "euclidean"
  fit <- pam(x, k, metric = metric)
  list(X = x, k = k, metric = metric, build = fit$objective[[1]], swap = fit$objective[[2]])
}
mixed_pam <- pam(suppressWarnings(daisy(mixed, "gower")), 3)

write_json(
  list(
    numbers = numbers,
    plain = c(plain, list(minkowski = c(dist(numbers, "minkowski", p = 3)))),
    flags = flags,
    binary = c(dist(flags, "binary")),
    mixed = as.list(mixed),
    steps = steps,
    weights = weights,
    gower = gower(),
    gower_weighted = gower(weights = weights),
    gower_member_asymmetric = gower(type = list(asymm = "member")),
    gower_rare_symmetric = gower(type = list(symm = "rare")),
    gower_pam = mixed_pam$objective[[2]],
    pam = lapply(1:24, pam_case)
  ),
  "distances.json", digits = 14, na = "null", auto_unbox = TRUE
)

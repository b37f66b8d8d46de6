# Writes kprototypes.json: clustMixType's estimate of gamma and its best cost. Run it in this folder.
library(clustMixType)
library(jsonlite)
set.seed(1)

group <- rep(1:3, 20)
table <- data.frame(
  x = round(rnorm(60, 3 * group), 2),
  y = round(rnorm(60, 5 * (group == 2), 2), 2),
  a = factor(ifelse(runif(60) < 0.7, letters[group], sample(letters[1:4], 60, TRUE))),
  b = factor(sample(c("u", "v"), 60, TRUE))
)
gamma <- lambdaest(table, verbose = FALSE)
fit <- kproto(table, 3, lambda = gamma, nstart = 50, verbose = FALSE)
write_json(
  list(table = as.list(table), gamma = gamma, cost = fit$tot.withinss, labels = unname(fit$cluster)),
  "kprototypes.json", digits = 14, auto_unbox = TRUE
)

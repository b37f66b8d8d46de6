# Writes hierarchical.json: run from this folder.
set.seed(4)
X <- round(matrix(rnorm(24 * 3), 24) + 3 * rep(0:2, 8), 5)
gaps <- X
gaps[cbind(c(2, 7, 11, 20), c(1, 3, 2, 1))] <- NA
names <- c(single = "single", complete = "complete", average = "average", weighted = "mcquitty",
           centroid = "centroid", median = "median", ward = "ward.D2")

answers <- function(d) lapply(names, function(method) {
  squared <- method %in% c("centroid", "median")
  tree <- hclust(if (squared) d^2 else d, method)
  if (squared) tree$height <- sqrt(tree$height)
  list(heights = tree$height, cuts = unname(t(cutree(tree, c(2, 3, 5, 9)))) - 1,
       cophenetic = cor(cophenetic(tree), d))
})

jsonlite::write_json(
  list(X = X, gaps = gaps, ks = c(2, 3, 5, 9),
       euclidean = answers(dist(X)), manhattan = answers(dist(X, "manhattan")), missing = answers(dist(gaps))),
  "hierarchical.json", digits = 12, auto_unbox = TRUE, na = "null")

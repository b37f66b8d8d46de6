# Writes validation.json: Rscript tests/reference/validation.R
suppressMessages({library(NbClust); library(cluster); library(fpc); library(clValid); library(jsonlite)})
pdf(NULL)
set.seed(7)
sizes <- c(31, 22, 17, 10)
centres <- matrix(c(0, 0, 0, 0, 5, 1, 0, 2, 1, 6, 3, 0, 6, 6, -3, 4), 4, byrow = TRUE)
X <- round(centres[rep(1:4, sizes), ] + matrix(rnorm(4 * sum(sizes)), ncol = 4), 3)
centred <- scale(X, scale = FALSE)  # NbClust leaves this to its caller
d <- dist(X)
tree <- hclust(d, "ward.D2")
columns <- function(table) as.list(setNames(as.data.frame(table), tolower(colnames(table))))

invisible(capture.output(nb <- NbClust(centred, min.nc = 2, max.nc = 8, method = "ward.D2", index = "alllong")))
stats <- lapply(2:8, function(k) cluster.stats(d, cutree(tree, k), G2 = TRUE, G3 = TRUE))
field <- function(name) sapply(stats, `[[`, name)

# The rows of each resample are recorded, so that the same resamples can be replayed.
drawn <- list()
ward <- function(data, k) {
  drawn[[length(drawn) + 1]] <<- as.integer(rownames(data))
  hclustCBI(data, k, method = "ward.D2", scaling = FALSE)
}
rownames(X) <- seq_len(nrow(X)) - 1
boot <- clusterboot(X, B = 10, clustermethod = ward, k = 6, seed = 1, count = FALSE)

removal <- clValid(X, 5, clMethods = "hierarchical", method = "average", validation = "stability")

write_json(list(
  X = unname(X),
  labels = lapply(setNames(1:9, 1:9), function(k) unname(cutree(tree, k)) - 1),
  nbclust = list(values = columns(nb$All.index), picks = columns(nb$Best.nc[1, , drop = FALSE])),
  fpc = list(
    ptbiserial = field("pearsongamma"), gamma = field("g2"), cindex = field("g3"), dunn = field("dunn"),
    ch = field("ch"), silhouette = field("avg.silwidth"), diameter = stats[[3]]$diameter,
    gap = stats[[3]]$separation, widths = unname(stats[[3]]$clus.avg.silwidths)
  ),
  clusterboot = list(
    rows = drawn[-1], resamples = t(boot$bootresult), jaccard = boot$bootmean,
    dissolved = boot$bootbrd, recovered = boot$bootrecover
  ),
  clvalid = as.list(setNames(measures(removal)[, 1, 1], tolower(measNames(removal))))
), "tests/reference/validation.json", digits = 12, auto_unbox = TRUE)

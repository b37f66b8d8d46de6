"""The script that people write today, which the whole analysis races: usual_script.py TABLE"""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler


def best_k(table: pd.DataFrame) -> int:
    """By the silhouette of k-means on z-scores."""
    X = StandardScaler().fit_transform(table)
    sample = 10_000 if len(X) > 10_000 else None
    scores = {
        k: silhouette_score(
            X, KMeans(k, n_init=10, random_state=0).fit_predict(X), sample_size=sample, random_state=0
        )
        for k in range(2, 16)
    }
    return max(scores, key=scores.get)


if __name__ == "__main__":
    print(best_k(pd.read_csv(sys.argv[1])))

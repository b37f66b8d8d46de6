"""The script that people write today, which the whole `covey analyze` process races: usual_script.py TABLE"""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

if __name__ == "__main__":
    X = StandardScaler().fit_transform(pd.read_csv(sys.argv[1]))
    sample = 10_000 if len(X) > 10_000 else None
    scores = {
        k: silhouette_score(
            X, KMeans(k, n_init=10, random_state=0).fit_predict(X), sample_size=sample, random_state=0
        )
        for k in range(2, 16)
    }
    print(max(scores, key=scores.get))

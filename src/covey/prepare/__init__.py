"""Choose variables, scale them, fill missing values and find outliers: fitted once, replayed on new rows."""

from covey.prepare.multivariate import pcout, robust_mahalanobis
from covey.prepare.univariate import generalized_esd, grubbs, iqr_outliers, robust_z

__all__ = ["generalized_esd", "grubbs", "iqr_outliers", "pcout", "robust_mahalanobis", "robust_z"]

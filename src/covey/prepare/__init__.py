"""Choose variables, scale them, fill missing values and find outliers: fitted once, replayed on new rows."""

from covey.prepare.classical import generalized_esd, grubbs, iqr_outliers, pcout, robust_mahalanobis, robust_z

__all__ = ["generalized_esd", "grubbs", "iqr_outliers", "pcout", "robust_mahalanobis", "robust_z"]

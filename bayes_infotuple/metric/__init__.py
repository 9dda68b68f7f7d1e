"""Metrics learned from labels, as scikit-learn estimators."""

# ruff: noqa: E402  Users import this package by name, and its kernels need their cache at once.
from bayes_infotuple._support.caches import use_writable_caches as _use_writable_caches

_use_writable_caches()

from bayes_infotuple.metric.estimator import GerrymanderingMetric as GerrymanderingMetric
from bayes_infotuple.metric.kernel import KernelGerrymandering
from bayes_infotuple.metric.regressor import GerrymanderingRegressor
from bayes_infotuple.metric.rivals.lmnn import LMNN
from bayes_infotuple.metric.rivals.mcml import MCML
from bayes_infotuple.metric.rivals.mlr import MLR
from bayes_infotuple.metric.rivals.xing import Xing

# The reference lists GerrymanderingMetric once, at the top level.
__all__ = ["LMNN", "MCML", "MLR", "GerrymanderingRegressor", "KernelGerrymandering", "Xing"]

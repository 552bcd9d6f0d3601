"""The public names, which users import from `oddrow`."""

from oddrow.auto.estimator import Auto
from oddrow.detectors.abod import ABOD
from oddrow.detectors.adacost import AdaCost
from oddrow.detectors.ae_adaboost import AEAdaBoost
from oddrow.detectors.autoencoder import AutoEncoder
from oddrow.detectors.base import Detector
from oddrow.detectors.depsvdd import DEPSVDD
from oddrow.detectors.dwsvdd import DWSVDD
from oddrow.detectors.ecod import ECOD
from oddrow.detectors.feature_bagging import FeatureBagging
from oddrow.detectors.iforest import IForest
from oddrow.detectors.ildboost import ILDBoost
from oddrow.detectors.kdac import KDAC
from oddrow.detectors.kmeans import KMeans
from oddrow.detectors.knn import KNN
from oddrow.detectors.ldof import LDOF
from oddrow.detectors.lle_adacost import LLEAdaCost
from oddrow.detectors.lof import LOF
from oddrow.detectors.mcd import MCD
from oddrow.detectors.ocsvm import OCSVM
from oddrow.detectors.pca import PCA
from oddrow.detectors.psvdd import PSVDD
from oddrow.detectors.reasons import Explanation, Reason
from oddrow.detectors.robust_autoencoder import RobustAutoencoder
from oddrow.detectors.svdd import SVDD
from oddrow.detectors.svm import SVM
from oddrow.messages import InputError, OddrowWarning
from oddrow.methods import load
from oddrow.workflow.compare import Comparison, compare
from oddrow.workflow.result import Result
from oddrow.workflow.scan import scan, score, score_batches

__all__ = [
    "ABOD",
    "DEPSVDD",
    "DWSVDD",
    "ECOD",
    "KDAC",
    "KNN",
    "LDOF",
    "LOF",
    "MCD",
    "OCSVM",
    "PCA",
    "PSVDD",
    "SVDD",
    "SVM",
    "AEAdaBoost",
    "AdaCost",
    "Auto",
    "AutoEncoder",
    "Comparison",
    "Detector",
    "Explanation",
    "FeatureBagging",
    "IForest",
    "ILDBoost",
    "InputError",
    "KMeans",
    "LLEAdaCost",
    "OddrowWarning",
    "Reason",
    "Result",
    "RobustAutoencoder",
    "compare",
    "load",
    "scan",
    "score",
    "score_batches",
]

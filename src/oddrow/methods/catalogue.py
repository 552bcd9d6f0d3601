"""The one list of the published and classic methods."""

from oddrow.methods.boosting.adacost import AdaCost
from oddrow.methods.boosting.ae_adaboost import AEAdaBoost
from oddrow.methods.boosting.ildboost import ILDBoost
from oddrow.methods.boosting.lle_adacost import LLEAdaCost
from oddrow.methods.boosting.svm import SVM
from oddrow.methods.classic.abod import ABOD
from oddrow.methods.classic.ecod import ECOD
from oddrow.methods.classic.feature_bagging import FeatureBagging
from oddrow.methods.classic.iforest import IForest
from oddrow.methods.classic.kmeans import KMeans
from oddrow.methods.classic.knn import KNN
from oddrow.methods.classic.ldof import LDOF
from oddrow.methods.classic.lof import LOF
from oddrow.methods.classic.mcd import MCD
from oddrow.methods.classic.pca import PCA
from oddrow.methods.kdac.estimator import KDAC
from oddrow.methods.networks.autoencoder import AutoEncoder
from oddrow.methods.networks.robust_autoencoder import RobustAutoencoder
from oddrow.methods.spheres.depsvdd import DEPSVDD
from oddrow.methods.spheres.dwsvdd import DWSVDD
from oddrow.methods.spheres.ocsvm import OCSVM
from oddrow.methods.spheres.psvdd import PSVDD
from oddrow.methods.spheres.svdd import SVDD

__all__ = [  # noqa: RUF022 (the published methods, their relatives, the classics)
    "AEAdaBoost",
    "RobustAutoencoder",
    "LLEAdaCost",
    "DEPSVDD",
    "KDAC",
    "ILDBoost",
    "AdaCost",
    "SVM",
    "SVDD",
    "PSVDD",
    "DWSVDD",
    "KNN",
    "LOF",
    "LDOF",
    "ABOD",
    "FeatureBagging",
    "IForest",
    "KMeans",
    "MCD",
    "PCA",
    "OCSVM",
    "ECOD",
    "AutoEncoder",
]

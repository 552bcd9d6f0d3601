"""Which method is timed on which table. A real set has its own number of columns."""

from collections.abc import Callable
from typing import NamedTuple

from timing.contests import assembled, classic, default, forest, neighbours, networks, spheres


class Cell(NamedTuple):
    family: Callable
    method: str
    table: str
    n_rows: int
    n_columns: int | None = None

    @property
    def names(self):
        """By which --only selects it."""
        return {self.family.__name__, self.method.partition(",")[0].lower()}


USUAL = [
    Cell(forest, "IForest", "noise", 1_000, 10),
    Cell(forest, "IForest", "campaign", 20_000),
    Cell(forest, "IForest", "clusters", 10_000, 400),
    Cell(forest, "IForest", "cover", 140_000),
    Cell(forest, "IForest", "noise", 1_000_000, 10),
    Cell(neighbours, "KNN", "noise", 1_000, 30),
    Cell(neighbours, "KNN", "aloi", 24_000),
    Cell(neighbours, "KNN", "copies", 30_000, 40),
    Cell(neighbours, "KNN", "noise", 5_000, 400),
    Cell(neighbours, "KNN", "noise", 100_000, 8),
    Cell(neighbours, "KNN", "http", 280_000),
    Cell(neighbours, "KNN", "clusters", 1_000_000, 3),
    Cell(neighbours, "LOF", "mnist", 3_800),
    Cell(neighbours, "LOF", "campaign", 20_000),
    Cell(neighbours, "LOF", "noise", 20_000, 100),
    Cell(neighbours, "LOF", "noise", 50_000, 25),
    Cell(neighbours, "LOF", "cover", 140_000),
    Cell(neighbours, "LDOF", "landsat", 3_200),
    Cell(neighbours, "LDOF", "clusters", 100_000, 5),
    Cell(neighbours, "ABOD", "clusters", 20_000, 60),
    Cell(neighbours, "ABOD", "cover", 100_000),
    Cell(neighbours, "FeatureBagging", "optdigits", 2_600),
    Cell(neighbours, "FeatureBagging", "clusters", 100_000, 6),
    Cell(spheres, "OCSVM", "noise", 1_000, 10),
    Cell(spheres, "OCSVM", "shuttle", 10_000),
    Cell(spheres, "OCSVM", "clusters", 2_000, 400),
    Cell(spheres, "SVDD", "mnist", 3_800),
    Cell(spheres, "SVDD", "copies", 5_000, 3),
    Cell(spheres, "PSVDD", "landsat", 3_200),
    Cell(spheres, "DWSVDD", "pendigits", 3_400),
    Cell(spheres, "DEPSVDD", "noise", 1_000, 30),
    Cell(spheres, "DEPSVDD", "campaign", 5_000),
    Cell(networks, "AutoEncoder", "clusters", 1_000, 10),
    Cell(networks, "AutoEncoder", "campaign", 10_000),
    Cell(networks, "AutoEncoder", "clusters", 2_000, 400),
    Cell(networks, "RobustAutoencoder", "mnist", 3_800),
    Cell(networks, "RobustAutoencoder", "cover", 100_000),
    Cell(classic, "ECOD", "noise", 1_000, 10),
    Cell(classic, "ECOD", "mnist", 3_800),
    Cell(classic, "ECOD", "noise", 1_000_000, 3),
    Cell(classic, "MCD", "noise", 1_000, 10),
    Cell(classic, "MCD", "landsat", 3_200),
    Cell(classic, "MCD", "clusters", 30_000, 20),
    Cell(classic, "PCA", "noise", 1_000, 10),
    Cell(classic, "PCA", "clusters", 10_000, 400),
    Cell(classic, "PCA", "shuttle", 24_000),
    Cell(classic, "PCA", "clusters", 1_000_000, 10),
    Cell(classic, "KMeans", "clusters", 1_000, 10),
    Cell(classic, "KMeans", "mnist", 3_800),
    Cell(classic, "KMeans", "donors", 300_000),
    Cell(assembled, "AEAdaBoost", "clusters", 1_000, 10),
    Cell(assembled, "AEAdaBoost", "mnist", 3_800),
    Cell(assembled, "ILDBoost", "landsat", 3_200),
    Cell(assembled, "LLEAdaCost", "noise", 1_000, 30),
    Cell(assembled, "LLEAdaCost", "campaign", 10_000),
    Cell(assembled, "AdaCost", "landsat", 3_200),
    Cell(assembled, "SVM", "campaign", 20_000),
    Cell(assembled, "KDAC", "clusters", 1_000, 10),
    Cell(assembled, "KDAC", "aloi", 20_000),
    Cell(default, "Auto", "clusters", 1_000, 10),
    Cell(default, "Auto", "noise", 100_000, 30),
    Cell(default, "Auto", "cover", 140_000),
    Cell(default, "Auto, 5 labels", "clusters", 10_000, 30),
    Cell(default, "Auto, all labels", "campaign", 10_000),
]

# Keep these out of all tuning: they show whether the ratios above carry over.
UNSEEN = [
    Cell(forest, "IForest", "celeba", 100_000),
    Cell(forest, "IForest", "copies", 3_000, 17),
    Cell(neighbours, "KNN", "celeba", 30_000),
    Cell(neighbours, "KNN", "skin", 120_000),
    Cell(neighbours, "LOF", "musk", 1_500),
    Cell(neighbours, "LOF", "clusters", 12_000, 250),
    Cell(neighbours, "LOF", "clusters", 300_000, 7),
    Cell(neighbours, "LDOF", "noise", 15_000, 45),
    Cell(neighbours, "ABOD", "noise", 200_000, 4),
    Cell(neighbours, "FeatureBagging", "clusters", 8_000, 33),
    Cell(spheres, "OCSVM", "magic.gamma", 9_000),
    Cell(spheres, "SVDD", "musk", 1_500),
    Cell(spheres, "PSVDD", "clusters", 6_000, 5),
    Cell(spheres, "DWSVDD", "noise", 2_500, 75),
    Cell(spheres, "DEPSVDD", "waveform", 1_700),
    Cell(networks, "AutoEncoder", "musk", 1_500),
    Cell(networks, "RobustAutoencoder", "clusters", 12_800, 45),
    Cell(classic, "ECOD", "celeba", 100_000),
    Cell(classic, "ECOD", "clusters", 2_500, 7),
    Cell(classic, "MCD", "magic.gamma", 9_000),
    Cell(classic, "PCA", "musk", 1_500),
    Cell(classic, "PCA", "noise", 200_000, 45),
    Cell(classic, "KMeans", "magic.gamma", 9_000),
    Cell(classic, "KMeans", "clusters", 50_000, 150),
    Cell(assembled, "AEAdaBoost", "waveform", 1_700),
    Cell(assembled, "ILDBoost", "clusters", 8_000, 17),
    Cell(assembled, "LLEAdaCost", "satellite", 3_200),
    Cell(assembled, "AdaCost", "spambase", 2_100),
    Cell(assembled, "SVM", "magic.gamma", 9_000),
    Cell(assembled, "KDAC", "waveform", 1_700),
    Cell(default, "Auto", "celeba", 100_000),
    Cell(default, "Auto", "clusters", 250_000, 7),
    Cell(default, "Auto, all labels", "magic.gamma", 9_000),
]

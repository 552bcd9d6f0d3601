"""The public tables, as the command reads them."""

from oddrow.tables.options import ReadOptions
from oddrow.workflow.dataset import Dataset


def read_files(paths):
    return Dataset.open(paths, ReadOptions(), hold=True).held

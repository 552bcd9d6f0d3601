"""Mean ROC AUC and average precision on ADBench, for oddrow and its peers.

python benchmarks/quality.py ADBENCH_FOLDER [--peer-results CSV] [--setting NAME]...

Without --peer-results the peers are run too, which takes much longer.
"""

import argparse
import time
import warnings
from pathlib import Path

import polars as pl
from peers import PEERS
from protocol import SEEDS, SETTINGS, make_task
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrow

AUTO = "oddrow Auto"


def auto(task, seed):
    model = oddrow.Auto(random_state=seed).fit(task.train, task.labels)
    return model.decision_scores_ if task.test is None else model.decision_function(task.test)


def measure(folder, setting, contenders):
    records = []
    for path in sorted(folder.glob("*.npz")):
        for seed in SEEDS:
            task = make_task(path, setting, seed)
            for name, run in contenders.items():
                scores = run(task, seed)
                auc = roc_auc_score(task.truth, scores)
                records.append((path.stem, name, auc, average_precision_score(task.truth, scores)))
    table = pl.DataFrame(records, ["dataset", "peer", "auc", "ap"], orient="row")
    return table.group_by("dataset", "peer").mean()


def summarise(results):
    """Each contender's means, and on how many sets Auto has the higher and the lower AUC."""
    ours = results.filter(peer=AUTO).select("dataset", ours="auc")
    lead = (pl.col("ours") - pl.col("auc")).round(3)
    return (
        results.join(ours, on="dataset")
        .group_by("peer")
        .agg(pl.mean("auc", "ap"), sets=pl.len(), wins=(lead > 0).sum(), losses=(lead < 0).sum())
        .sort("auc", descending=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-results", type=Path, help="setting,dataset,peer,auc,ap")
    parser.add_argument("--setting", action="append", choices=SETTINGS)
    parser.add_argument("--by-set", action="store_true", help="also print each set")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    pl.Config(
        tbl_rows=-1,
        float_precision=4,
        tbl_formatting="MARKDOWN",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
    )
    for setting in options.setting or SETTINGS:
        start = time.perf_counter()
        peers = {} if options.peer_results else PEERS[setting]
        results = measure(options.folder, setting, {AUTO: auto} | peers)
        if options.peer_results:
            known = pl.read_csv(options.peer_results).filter(setting=setting)
            results = pl.concat([results, known.select(results.columns)])
        print(f"\n{setting} ({time.perf_counter() - start:.0f} s)\n{summarise(results)}")
        if options.by_set:
            best = results.filter(pl.col("peer") != AUTO).sort("auc").group_by("dataset").last()
            ours = results.filter(peer=AUTO).drop("peer")
            print(ours.join(best, on="dataset", suffix="_of_best_peer").sort("dataset"))


if __name__ == "__main__":
    main()

"""What a user might write in place of the command: pandas and an isolation forest.

python plain_script.py scan|score|compare TABLE [OUT MODEL]

It infers no dates, sets no cut and gives no reasons, so it does less than oddrow.
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.ensemble import IsolationForest


def main(job, path, out=None, saved=None):
    table = pd.read_csv(path, header=None if "kdd" in path else 0).rename(columns=str)
    names = [name for name, cells in table.select_dtypes("str").items() if cells.nunique() > 100]
    X = pd.get_dummies(table.drop(columns=[*names, "41"], errors="ignore"))  # 41 is kddcup's label
    if job == "compare":
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.model_selection import cross_val_score

        for model in IsolationForest(), RandomForestClassifier(n_jobs=-1):
            print(cross_val_score(model, X, table["41"] != "normal.", scoring="roc_auc"))
        return
    if job == "score":
        model = pickle.loads(Path(saved).read_bytes())
        X = X.reindex(columns=model.feature_names_in_, fill_value=0)
    else:
        model = IsolationForest(random_state=0).fit(X)
        if saved:
            Path(saved).write_bytes(pickle.dumps(model))
    table["score"] = -model.score_samples(X)
    print(table.nlargest(10, "score"))
    (table.to_parquet if out.endswith(".parquet") else table.to_csv)(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])

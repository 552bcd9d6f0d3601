"""What a user might write in place of the command: pandas and an isolation forest, on all cores.

python plain_script.py scan|score TABLE OUT [MODEL]
python plain_script.py compare TABLE LABEL

It learns no rules, sets no cut and gives no reasons, so it does less than oddrow.
"""

import pickle
import sys
from pathlib import Path

import joblib
import pandas as pd
from sklearn.ensemble import IsolationForest


def main(job, path, out, saved=None):
    table = pd.read_excel(path) if path.endswith(".xlsx") else pd.read_csv(path, engine="pyarrow")
    few = [name for name, cells in table.select_dtypes("str").items() if cells.nunique() <= 100]
    X = pd.get_dummies(table[[*table.select_dtypes("number"), *few]], columns=few)
    if job == "compare":
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.model_selection import cross_val_score

        for model in IsolationForest(n_jobs=-1), RandomForestClassifier(n_jobs=-1):
            print(cross_val_score(model, X.drop(columns=out), table[out], scoring="roc_auc"))
        return
    if job == "score":
        model = pickle.loads(Path(saved).read_bytes())
        X = X.reindex(columns=model.feature_names_in_, fill_value=0)
    else:
        model = IsolationForest(random_state=0, n_jobs=-1).fit(X)
        if saved:
            Path(saved).write_bytes(pickle.dumps(model))
    table["score"] = -model.score_samples(X)
    print(table.nlargest(10, "score"))
    (table.to_excel if out.endswith(".xlsx") else table.to_parquet)(out, index=False)


if __name__ == "__main__":
    with joblib.parallel_config("threading", n_jobs=-1):  # or scoring would use one core
        main(*sys.argv[1:])

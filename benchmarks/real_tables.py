"""Random forests on tables as `read_csv` gives them: fit time and test loss beside the peers.

bagrs and YDF take the frame as it is. scikit-learn gets ordinal codes, made on its clock.
"""

import math
import statistics

import bagrs
import numpy as np
import ydf
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import brier_score_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from timing import RaceTable, Table, load_table, parser, race, selected

# name: (has classes, splits). Small tables are noisier and cheaper, so they get more splits.
TABLES = {
    "adult": (True, 2),
    "ames": (False, 8),
    "king_county_houses": (False, 3),
    "diabetes130_readmission": (True, 1),
}
CONTENDERS = ["bagrs", "YDF", "scikit-learn"]


def fitters(X, y, has_classes, trees, threads, seed):
    """For each contender, a call that fits it and returns its function of prediction."""
    per_split = int(math.sqrt(X.shape[1])) if has_classes else X.shape[1] // 3
    name = "RandomForestClassifier" if has_classes else "RandomForestRegressor"
    method = "predict_proba" if has_classes else "predict"
    options = {
        "n_estimators": trees,
        "max_features": per_split,
        "oob_score": False,
        "n_jobs": threads,
        "random_state": seed,
    }

    def fit_scikit_learn():
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        text = make_column_selector(dtype_exclude="number")
        encoder = make_column_transformer((codes, text), remainder="passthrough")
        return getattr(make_pipeline(encoder, getattr(ensemble, name)(**options)).fit(X, y), method)

    def fit_ydf():
        model = ydf.RandomForestLearner(
            label="target",
            task=ydf.Task.CLASSIFICATION if has_classes else ydf.Task.REGRESSION,
            num_trees=trees,
            num_candidate_attributes=per_split,
            max_depth=-1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=threads,
            random_seed=seed,
        ).train(X.assign(target=y), verbose=0)

        def predict(X):
            predictions = model.predict(X).astype(np.float64)
            if not has_classes:
                return predictions
            if predictions.ndim == 1:
                predictions = np.column_stack([1 - predictions, predictions])
            shares = predictions[:, np.argsort(model.label_classes())].clip(0, 1)
            return shares / shares.sum(axis=1, keepdims=True)

        return predict

    return {
        "bagrs": lambda: getattr(getattr(bagrs, name)(**options).fit(X, y), method),
        "YDF": fit_ydf,
        "scikit-learn": fit_scikit_learn,
    }


def losses(predictions, y, has_classes):
    if not has_classes:
        return {"mean squared error": mean_squared_error(y, predictions)}
    return {
        "error rate": np.mean(np.unique(y)[predictions.argmax(axis=1)] != y),
        "Brier score": brier_score_loss(y, predictions, scale_by_half=False),
    }


def race_on_split(X, y, has_classes, args, seed):
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=seed)
    return race(
        fitters(X, y, has_classes, args.trees, args.threads, seed),
        rounds=0 if seed else 3,
        keep=lambda predict: losses(predict(X_test), y_test, has_classes),
    )


def main():
    options = parser(__doc__)
    options.add_argument("--trees", type=int, default=50)
    options.add_argument("--splits", type=int, help="instead of each table's own number")
    args = options.parse_args()
    if args.data is None:
        print("\nSkipped: these tables need --data.")
        return

    times = RaceTable(f"Fitting {args.trees} trees on a frame", CONTENDERS, "Table")
    races = {}
    for name, (has_classes, splits) in TABLES.items():
        if selected(name, args.only):
            X, y = load_table(args.data, name)
            seeds = range(args.splits or splits)
            races[name] = [race_on_split(X, y, has_classes, args, seed) for seed in seeds]
            times.add(name, races[name][0])
    times.summarise()

    table = Table("Test loss", "Table", "Splits", "Loss", *CONTENDERS, "bagrs over the better peer")
    for name, runs in races.items():
        for loss in runs[0]["bagrs"].result:
            means = [statistics.mean(run[who].result[loss] for run in runs) for who in CONTENDERS]
            excess = means[0] / min(means[1:]) - 1
            table.row(name, len(runs), loss, *(f"{mean:.4g}" for mean in means), f"{excess:+.1%}")


if __name__ == "__main__":
    main()

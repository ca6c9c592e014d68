"""Spam or not: a small tree, a fully grown tree, and 1,000 bagged trees."""

import bagrs
from sklearn.model_selection import StratifiedKFold, cross_val_score

spam = bagrs.datasets.load_spambase()
X, y = spam.data, spam.target


def error_over_folds(model):
    # The rows are sorted, so the folds must be shuffled.
    folds = StratifiedKFold(n_splits=10, shuffle=True, random_state=0)
    return 1 - cross_val_score(model, X, y, cv=folds).mean()


small = bagrs.DecisionTreeClassifier(ccp_alpha=0.01, random_state=0).fit(X, y)
print("One small tree\n")
print(small.export_text(feature_names=spam.feature_names))

full = bagrs.DecisionTreeClassifier(random_state=0).fit(X, y)

# A bag needs no folds: each e-mail is judged by the trees that did not see it.
bag = bagrs.BaggingClassifier(n_estimators=1000, voting="hard", random_state=1234).fit(X, y)
print(bag.oob_)

print("\nError on unseen e-mails\n")
for name, error, method in [
    (f"small tree, {small.get_n_leaves()} leaves", error_over_folds(small), "10 folds"),
    (f"full tree, {full.get_n_leaves()} leaves", error_over_folds(full), "10 folds"),
    ("1,000 bagged trees", bag.oob_.error, "out of bag"),
]:
    print(f"{name:<24}{error:6.1%}  ({method})")

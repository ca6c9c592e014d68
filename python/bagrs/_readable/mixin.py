"""The public methods that show one tree."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from bagrs._plotting import axes_or_new
from bagrs._readable.outline import as_text, outline
from bagrs._readable.wording import Wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVELS_IN_A_BOX = 8
# The figure grows with the tree; a chain this long is already 400 inches wide.
_MOST_LEAVES_DRAWN = 200


class ReadableTreeMixin:
    """`export_text` and `plot` for a fitted single tree."""

    def export_text(
        self,
        *,
        max_depth: int | None = None,
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[Any] | None = None,
        digits: int = 6,
    ) -> str:
        """Write the tree as indented rules, with the rows and class shares of each node.

        Parameters
        ----------
        max_depth : int, optional
            Cut branches short at this depth.
        feature_names : sequence of str, optional
            Names to use instead of those seen at fit.
        class_names : sequence, optional
            Names for `classes_`, in that order; with several outputs, one sequence for each.
        digits : int, default=6
            Significant digits. Thresholds get more where two would otherwise look the same.

        Returns
        -------
        str
            One line per node. An arrow marks a leaf's prediction.
        """
        _check_count("max_depth", max_depth, 0)
        wording = _wording(self, feature_names, class_names, digits)
        return as_text(wording, outline(wording, max_depth))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        max_depth: int | None = None,
        max_leaves: int = 40,
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[Any] | None = None,
        digits: int = 6,
    ) -> "Axes":
        """Draw the tree from left to right. Needs matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; the text shrinks to fit. By default, a new figure as large as needed.
        max_leaves : int, default=40
            The most branch ends to draw, up to 200. Of a larger tree, the splits that hold the
            most rows are shown, and each branch that is cut short says so.
        max_depth, feature_names, class_names, digits
            As for `export_text`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        _check_count("max_depth", max_depth, 0)
        if not isinstance(max_leaves, Integral) or not 1 <= max_leaves <= _MOST_LEAVES_DRAWN:
            raise ValueError(
                f"max_leaves must be an integer from 1 to {_MOST_LEAVES_DRAWN}, "
                f"got {max_leaves!r}; export_text() shows a tree of any size"
            )
        wording = _wording(self, feature_names, class_names, digits)
        axes = axes_or_new(ax)  # first, since it explains a missing matplotlib
        from bagrs._readable.picture import Picture

        picture = Picture(wording, outline(wording, max_depth, max_leaves, _LEVELS_IN_A_BOX))
        if ax is None:
            axes.figure.figure.set_size_inches(picture.inches)
        picture.draw(axes)
        return axes


def _wording(model: Any, names: Any, class_names: Any, digits: int) -> Wording:
    check_is_fitted(model)
    _check_count("digits", digits, 1)
    schema = model._schema
    if names is None:
        names = [schema.name(position) for position in range(schema.n_columns)]
    elif len(names) != schema.n_columns:
        raise ValueError(f"got {len(names)} feature_names for {schema.n_columns} columns")
    classes = _class_labels(model, class_names)
    return Wording(model._forest.tree_arrays(0), schema.columns, list(names), classes, digits)


def _class_labels(model: Any, class_names: Any) -> list[list[Any]] | None:
    if not hasattr(model, "classes_"):
        if class_names is not None:
            raise ValueError("class_names was given, but a regression tree has no classes")
        return None

    def per_output(labels: Any) -> list[list[Any]]:
        return [list(each) for each in (labels if model.n_outputs_ > 1 else [labels])]

    fitted = per_output(model.classes_)
    given = fitted if class_names is None else per_output(class_names)
    if [len(labels) for labels in given] != [len(labels) for labels in fitted]:
        raise ValueError(f"class_names must name each of {model.classes_}, got {class_names!r}")
    return given


def _check_count(name: str, value: Any, least: int) -> None:
    if value is not None and (not isinstance(value, Integral) or int(value) < least):
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")

"""Columns that `read_csv` left as text."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from bagrs._table import Schema
from numpy.testing import assert_array_equal

MANY_NUMBERS = [str(number / 4) for number in range(30)]


def learn(values, **options):
    return Schema.learn(pd.DataFrame({"size": values}), **options)


@pytest.mark.parametrize(
    ("values", "offender"),
    [
        (["1", "2", "?"], "?"),
        ([1.5, 2.5, "-"], "-"),
        (["1", "#DIV/0!"], "#DIV/0!"),
        (["1,5", "2", "3,25"], "1,5"),
        (["999", "1,200.50"], "1,200.50"),
        (["999", "1.200,50"], "1.200,50"),
        (["999", "1 200"], "1 200"),
        (["$5", "$7.50"], "$5"),
        (["5%", "7%"], "5%"),
        (["5", "(7)"], "(7)"),
        (["5", "\N{MINUS SIGN}7"], "\N{MINUS SIGN}7"),
        ([*MANY_NUMBERS, "refused"], "refused"),
        ([f"{number} kg" for number in MANY_NUMBERS], "0.0 kg"),
        (["01/02/2024", "03/04/2024"], "01/02/2024"),
        (["2 Jan 2024", "3 Jan 2024"], "2 Jan 2024"),
        (["2024-01-02", "?"], "?"),
    ],
)
def test_numbers_and_dates_in_text_are_refused_with_a_remedy(values, offender):
    pattern = f"column 'size' .* {re.escape(repr(offender))}.*categorical_features"
    with pytest.raises(ValueError, match=pattern):
        learn(values)
    assert learn(values, categorical_features=["size"])[0].level_counts == [len(values)]


def test_the_remedy_works():
    text = "a;b\n1,5;?\n2,5;3\n"
    with pytest.raises(ValueError, match="decimal="):
        Schema.learn(pd.read_csv(io.StringIO(text), sep=";"))
    _, matrix = Schema.learn(pd.read_csv(io.StringIO(text), sep=";", decimal=",", na_values="?"))
    assert_array_equal(matrix, [[1.5, np.nan], [2.5, 3]])


@pytest.mark.parametrize(
    "values",
    [
        ["2", "3", "4", "5more"],
        ["02134", "10001"],
        ["10-19", "20-29"],
        ["?", "a"],
        ["1.2.3", "1.3.0"],
    ],
)
def test_labels_that_contain_digits_are_categories(values):
    assert learn(values)[0].columns[0].levels == tuple(values)


def test_text_with_one_reading_is_read():
    assert learn(["10", " 9.5", "-1e2"])[1].tolist() == [[10], [9.5], [-100]]
    assert learn([" True", "FALSE"])[1].tolist() == [[1], [0]]
    schema, matrix = learn(["1970-01-02", "1970-01-01T02:00:00+01:00"])
    assert schema.columns[0].kind == "date"
    assert matrix.tolist() == [[86_400], [3600]]


def test_text_that_looks_the_same_is_one_level():
    spellings = ["São Paulo", " São  Paulo", "São\N{NO-BREAK SPACE}Paulo", "Sa\u0303o Paulo"]
    assert learn(spellings)[0].columns[0].levels == ("São Paulo",)


def test_dates_marked_as_categories_keep_readable_levels():
    schema, _ = learn(pd.to_datetime(["2024-01-02"]), categorical_features=["size"])
    assert schema.columns[0].levels == ("2024-01-02",)

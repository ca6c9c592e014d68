"""Text that is not a category: numbers and dates that a file reader left unparsed."""

import datetime as dt
import re
from collections.abc import Callable, Collection

from bagrs._table.cells import Kind, Value, read_label

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_PADDED_CODE = re.compile(r"0\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

# Signs, currencies, percentages and accountants' brackets around grouped digits.
_DRESSING = r"(?:[-+\u2212\u2013()'%$€£¥₹\s]|USD|EUR|GBP|CHF){0,5}"
_GROUPED = r"\d{1,3}(?:[,.'\u2019\s]\d{2,3})*[,.'\u2019\s]\d{3}"
_WRITTEN_NUMBER = re.compile(
    rf"{_DRESSING}(?:(?:{_GROUPED}|\d+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{{1,3}})?{_DRESSING}"
)
_UNIT = re.compile(r"(?<=\d) ?[^\W\d]{1,8}(?:/\w{1,3})?$|(?<=\d) ?°[CF]?$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WRITTEN_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](?:\d\d){1,2}|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d?[- ]{_MONTH}[- ,]+(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T,]+\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_MISSING_MARK = re.compile(
    r"[-?.*_\u2013\u2014]+|n[./]?a\.?|nan|nat|null|none|missing|unknown|\\N|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)

# With no more values than this, a column such as 1, 2, 3, "4+" does as well as a category.
_FEW_VALUES = 10
# Beyond a few strays and a tenth of the values, the words are taken to be meant.
_FEW_STRAYS = 3


def parse(value: Value, kind: Kind) -> float | None:
    """`value` on the scale of `kind`, if it can be read in only one way."""
    if not isinstance(value, str):
        return float(value) if kind in ("number", "boolean") else None
    if kind == "date" and _ISO_DATE.match(value):
        try:
            read = read_label(dt.datetime.fromisoformat(value))
        except ValueError:
            return None
        return read and float(read[1])
    if kind == "boolean" and value.lower() in ("false", "true"):
        return float(value.lower() == "true")
    if kind in ("number", "boolean") and (_PLAIN_NUMBER.fullmatch(value) or value == "nan"):
        return float(value)
    return None


def kind_of_text(values: Collection[Value]) -> Kind:
    """What a column with these distinct values holds, some of them being text.

    Raises ValueError for numbers or dates that cannot be read without guessing.
    """
    if all(_PLAIN_NUMBER.fullmatch(str(value)) or value == "nan" for value in values):
        padded = any(_PADDED_CODE.fullmatch(str(value)) for value in values)
        return "category" if padded else "number"
    if all(str(value).lower() in ("false", "true") for value in values):
        return "boolean"
    if all(parse(value, "date") is not None for value in values):
        return "date"
    if _mostly(_WRITTEN_DATE.fullmatch, values):
        raise ValueError(
            f"it looks like dates but is text, because of {_offender(values, 'date')!r}. "
            "Convert it, for example with pandas.to_datetime(column, format=...), "
            "or list it in categorical_features if its values are labels"
        )
    if _mostly(_WRITTEN_NUMBER.fullmatch, values) or _share_a_unit(values):
        raise ValueError(
            f"it looks like numbers but is text, because of {_offender(values, 'number')!r}. "
            "Convert it, for example with na_values=, decimal= or thousands= in pandas.read_csv, "
            "or list it in categorical_features if its values are labels"
        )
    return "category"


def _share_a_unit(values: Collection[Value]) -> bool:
    """Whether there are many values like "12 kg", all in the same unit."""
    first = min((text for text in map(str, values) if text[0].isdigit()), default="")
    found = _UNIT.search(first)
    if found is None or len(values) <= _FEW_VALUES:
        return False
    return _mostly(lambda text: _WRITTEN_NUMBER.fullmatch(text.removesuffix(found[0])), values)


def _mostly(matches: Callable[[str], object], values: Collection[Value]) -> bool:
    allowed_strays = max(_FEW_STRAYS, len(values) // 10)
    matched = strays = 0
    for text in map(str, values):
        if matches(text):
            matched += 1
        elif not _MISSING_MARK.fullmatch(text):
            strays += 1
            if strays > allowed_strays:
                return False
    return matched > (_FEW_VALUES if strays else 0)


def _offender(values: Collection[Value], kind: Kind) -> str:
    return min(str(value) for value in values if parse(value, kind) is None)[:60]

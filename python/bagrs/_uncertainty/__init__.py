"""How sure an ensemble is: intervals, sets, quantiles and standard errors."""

# The estimators and these mixins import each other, which works only if the estimators start.
import bagrs._estimators  # noqa: F401

"""How sure an ensemble is: intervals, sets, quantiles and standard errors."""

"""The mean squared error of a median of ten values, estimated from those ten values alone.

The example is from the lecture "Bootstrap Aggregation (Bagging)" by Paulo C. Marques F. and
Hedibert F. Lopes (Insper, 2017). The values were drawn from a gamma law of shape 2 and rate 3.
"""

import bagrs
import numpy as np
from scipy.stats import gamma

sample = [0.34095385, 0.04584761, 0.90252132, 0.44897133, 0.12042893]
sample += [0.58322005, 1.13482011, 0.24963663, 0.50159632, 0.84959536]

result = bagrs.bootstrap(sample, np.median, n_resamples=1_000_000, rng=0)
print(result)

# Here the law is known, so the bootstrap can be checked against fresh samples.
law = gamma(2, scale=1 / 3)
medians = np.median(law.rvs((200_000, len(sample)), random_state=0), axis=1)
print("\nMean squared error of the median")
print(f"  by the bootstrap, from the ten values: {result.mse:.4f}")
print(f"  by simulation, from the gamma law:     {np.mean((medians - law.median()) ** 2):.4f}")

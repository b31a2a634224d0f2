"""Importance sampling against plain toys, out to 4 sigma: `python -m validation.search_tail`."""

import numpy as np
from scipy.stats import norm

from kitchensink.stats.evalue import MixtureTest, get_quantile_edges
from kitchensink.stats.spectra.template import integrate_template

TOY_COUNT, BATCH_SIZE, REPEATS = 600_000, 5000, 8
FOLD_EVENTS, FOLDS, REGION_EVENTS = 3000, 8, 7000

rng = np.random.default_rng(0)
offsets = np.array([-6.4, -3.5, -1.75, -0.75, 0, 0.75, 1.75, 3.5, 6.4])
mass_edges = 3500 + 140 * offsets
spectrum = -np.diff(mass_edges**-7.0)
totals = rng.multinomial(FOLD_EVENTS, spectrum / spectrum.sum(), size=FOLDS)
log_mass = np.log(mass_edges[1:] + mass_edges[:-1])
fractions = integrate_template(offsets[:-1], offsets[1:])
test = MixtureTest.from_spectrum(totals, log_mass, fractions, non_closure=0.05)
sizes = np.diff(np.floor(FOLD_EVENTS * get_quantile_edges(REGION_EVENTS))).astype(int)
sizes = np.tile(sizes, (FOLDS, 1))

highest = np.empty((0, *sizes.shape, len(log_mass)), dtype=int)
log_evalues = np.empty(0)
ranks = {level: round(TOY_COUNT * norm.sf(level)) for level in (3, 3.5, 4)}
for _ in range(TOY_COUNT // BATCH_SIZE):
    toys = test.draw_toys(sizes, np.zeros(BATCH_SIZE, dtype=bool), rng)
    log_evalues = np.append(log_evalues, test.compute_log_evalue(toys))
    order = np.argsort(-log_evalues)[: max(ranks.values())]
    highest, log_evalues = np.concatenate([highest, toys])[order], log_evalues[order]
for level, rank in ranks.items():
    log_pvalues = [test.compute_log_pvalue(highest[rank - 1], 2000, rng) for _ in range(REPEATS)]
    values = norm.isf(np.exp(log_pvalues))
    print(
        f"Plain toys: {level} +- {1 / np.sqrt(rank) / level:.2f} sigma. Importance sampling with "
        f"2000 toys: {values.mean():.2f}, with a standard deviation of {values.std():.2f}."
    )

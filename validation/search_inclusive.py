"""The inclusive fit against pyBumpHunter: `python -m validation.search_inclusive`.

Both scan 3 to 4.5 TeV of the same toy spectra. pyBumpHunter needs a background, and gets the four-
parameter dijet function, fitted to the same spectrum. Each method's threshold is the 95th
percentile of its own statistic without a signal.
"""

import numpy as np
import pandas as pd

from benchmarks.inclusive import generate_masses, run_bump_hunter, run_inclusive_scan

REGION_EVENTS = 10_000
DRAW_COUNTS = {0: 300, 4: 150}  # by S / sqrt(B) within 200 GeV of the signal's mass

rng, rows = np.random.default_rng(1), []
for strength, draw_count in DRAW_COUNTS.items():
    for mass in (generate_masses(rng, REGION_EVENTS, strength) for _ in range(draw_count)):
        rows.append((strength, run_inclusive_scan(mass), run_bump_hunter(mass, 0)))
results = pd.DataFrame(rows, columns=["strength", "kitchensink", "pyBumpHunter"])
results = results.set_index("strength")
print((results > results.loc[0].quantile(0.95)).groupby("strength").mean())

"""The final states of the two papers, as definitions of channels."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.column_scope import ColumnScope
from kitchensink.events.cut_flow import count_selection


class PaperChannel(NamedTuple):
    """The expression of each cut, by its name in the cut flow. `{name}` is a setting's value."""

    cuts: Mapping[str, str]

    def format_cuts(self, **settings: float) -> dict[str, str]:
        """>>> DILEPTON.format_cuts(min_ht=500)["ht"]
        'ScalarHT_HT > 500.0'
        """
        values = {name: float(value) for name, value in settings.items()}
        return {name: text.format(**values) for name, text in self.cuts.items()}

    def select_events(
        self,
        columns: Mapping[str, np.ndarray],
        weights: np.ndarray | None,
        cut_flow: Counter[str],
        **settings: float,
    ) -> NDArray[np.bool]:
        """Return the mask of the events that pass all cuts, and add each cut to `cut_flow`."""
        cuts, event_count = self.format_cuts(**settings), len(next(iter(columns.values())))
        scope = ColumnScope(columns, {}, "The paper's channel", columns.__getitem__, event_count)
        masks = scope.evaluate_selection(list(cuts.values()))
        count_selection(cut_flow, list(cuts), masks, weights)
        return masks[-1]


# Section III.3 of the dijet paper, in the columns of an object table.
DIJET = PaperChannel(
    {"two_jets": "large_jet_count >= 2", "trigger": "large_jet1_pt > {trigger_pt}"}
)
# Section 2 of the semi-supervised paper, in the columns of its public tables.
DILEPTON = PaperChannel(
    {
        "two_leptons": "Lepton1_PT > 0 and Lepton2_PT > 0",
        "b_jet": "BJet_Multi >= 1",
        "ht": "ScalarHT_HT > {min_ht}",
    }
)

"""The `transported` template."""

import numpy as np

from kitchensink.templates import TEMPLATES
from kitchensink.templates.base import CodedEvents, Template, TrainingProblem, TrialEvents


@TEMPLATES.register
class TransportedTemplate(Template):
    """The spectrum outside the signal region, mapped to that region's feature distribution."""

    name = "transported"
    label = "Transported template"
    uses_sidebands = True
    uses_spectrum = True

    def build_problem(self, events: TrialEvents, rng: np.random.Generator) -> TrainingProblem:
        # Imported here so that planning a run does not load numba.
        from kitchensink.templates.transport.mapping import transport_codes
        from kitchensink.templates.transport.slices import MassSlices

        data, (codes, mass) = events.data, events.spectrum
        order = np.argsort(mass, kind="stable")
        codes, mass = codes.take(order, axis=1), mass[order]
        codes = transport_codes(codes, MassSlices.from_masses(mass, data.mass), rng)
        return TrainingProblem.from_events(CodedEvents(codes, mass), data, events.test)

"""A network that is a Python function of `Dijets`."""

from collections.abc import Mapping

import numpy as np

from kitchensink._utils.plugin_import import import_plugin
from kitchensink.errors import ConfigError
from kitchensink.events.dijets import Dijets
from kitchensink.features.networks.outputs import Outputs, Values
from kitchensink.features.networks.settings import NetworkSection

_DEFAULT_OUTPUT = "output"


class PythonFunction:
    def __init__(self, settings: NetworkSection, key: str) -> None:
        name, self._subject = str(settings.function).rpartition(":")[2], f"{key}.function"
        function = getattr(import_plugin(settings.path, key), name, None)
        if not callable(function):
            raise ConfigError(
                f"{self._subject}: {settings.path} defines no function {name!r}. Correct the name."
            )
        self._function = function

    def _reshape_output(self, values: np.ndarray, event_count: int) -> Values:
        if values.shape[:2] == (event_count, 2) or values.shape[:1] == (2 * event_count,):
            return values.reshape(event_count, 2, -1)
        if values.shape == (event_count,) or values.shape[:2] == (event_count, 1):
            return values.reshape(event_count, 1, -1)
        raise ConfigError(
            f"{self._subject} returned the shape {values.shape} for {event_count} events. Return "
            "[event, jet], [event, jet, component], a row for each list of constituents, or "
            "[event]."
        )

    def compute_outputs(self, dijets: Dijets, source: str) -> Outputs:
        try:
            result = self._function(dijets)
            named = result if isinstance(result, Mapping) else {_DEFAULT_OUTPUT: result}
            arrays = {str(name): np.asarray(named[name], dtype=np.float64) for name in named}
        except Exception as error:
            raise ConfigError(
                f"{self._subject} failed on {source} ({type(error).__name__}: {error}). Correct it."
            ) from error
        return {name: self._reshape_output(array, len(dijets)) for name, array in arrays.items()}

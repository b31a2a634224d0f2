"""The ranges of the limits' settings. The config imports them, so nothing heavy is loaded."""

DEFAULT_INJECTION_COUNT, MIN_INJECTION_COUNT, MAX_INJECTION_COUNT = 16, 8, 1000
MAX_UNCERTAINTY = 0.5
DEFAULT_WIDTHS, MIN_WIDTH, MAX_WIDTH = (1.0, 2.5), 0.25, 5.0  # in resolutions
BAND_NAMES = ("expected_minus2", "expected_minus1", "expected", "expected_plus1", "expected_plus2")

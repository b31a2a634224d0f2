"""The tests that a search applies to each hypothesis. A test is one class in one file."""

from kitchensink._utils.registry import Registry
from kitchensink.errors import ConfigError
from kitchensink.search.hypothesis_tests.base import HypothesisTest, Outcome
from kitchensink.search.settings import SearchSettings

__all__ = ["HYPOTHESIS_TESTS", "HypothesisTest", "Outcome"]

HYPOTHESIS_TESTS: Registry[HypothesisTest] = Registry("hypothesis test", __name__)


def list_test_names() -> list[str]:
    return sorted(HYPOTHESIS_TESTS, key=lambda name: (HYPOTHESIS_TESTS[name].priority, name))


def list_planned_tests(settings: SearchSettings) -> list[HypothesisTest]:
    """List the tests of each hypothesis. Each counts as a trial."""
    names, disabled = list_test_names(), settings.options.disabled_tests
    if unknown := [name for name in disabled if name not in names]:
        raise ConfigError(f"disabled_tests names {unknown[0]}. Choose from {', '.join(names)}.")
    tests = [HYPOTHESIS_TESTS[name]() for name in names if name not in disabled]
    if not (tests := [test for test in tests if test.is_applicable(settings)]):
        raise ConfigError("disabled_tests leaves no test that suits the events. Enable one.")
    return tests

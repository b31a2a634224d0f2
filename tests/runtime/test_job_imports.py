"""A run has hundreds of short jobs, so none may import a slow module that it does not use."""

import subprocess
import sys
import textwrap


def list_imported_modules(code):
    code = f"{textwrap.dedent(code)}\nimport sys\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_training_with_cached_kernels_imports_no_slow_module():
    code = """
        import numpy as np
        from kitchensink.studies.weak import trials
        from kitchensink.weak.classifier import Classifier, predict_mean_probability
        from kitchensink.weak.recipes import Recipe, Subspace
        from kitchensink.weak.training_set import TrainingSet

        codes = np.random.default_rng(0).integers(255, size=(2, 400), dtype=np.uint8)
        classifier = Classifier(1, Recipe(), Subspace([0, 1]))
        with trials.create_progress_bar("Training", 1, "repeats"):
            predict_mean_probability(classifier.fit(TrainingSet.from_codes(codes, 200), 0), codes)
    """
    list_imported_modules(code)  # compiles the kernels
    modules = list_imported_modules(code)
    assert "numba" in modules
    assert modules.isdisjoint(
        ["scipy.linalg", "sklearn", "pandas", "multiprocessing.resource_tracker"]
    )


def test_search_does_not_import_scipy_stats():
    modules = list_imported_modules("import kitchensink.search.scanning")
    assert "scipy.special" in modules
    assert modules.isdisjoint(["scipy.stats", "sklearn"])


def test_keras_is_skipped_and_can_be_imported_later():
    code = """
        import sys
        from kitchensink.runtime.job import skip_keras_import

        with skip_keras_import():
            import kitchensink.outliers.deep.collection
        assert "tensorflow" in sys.modules and "keras" not in sys.modules
        import keras.src.optimizers
    """
    assert "keras" in list_imported_modules(code)

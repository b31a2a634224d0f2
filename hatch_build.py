"""Stops an installation on an unsupported Python with the reason, before a resolver runs."""

import sys
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class PythonVersionHook(MetadataHookInterface):
    """Checks the running Python against `.python-version`."""

    def update(self, metadata: dict[str, object]) -> None:
        required = Path(self.root, ".python-version").read_text(encoding="utf-8").strip()
        running = "{}.{}".format(*sys.version_info)
        if running != required:
            raise SystemExit(
                f"kitchensink needs Python {required} and cannot be installed on {running}: it "
                f"uses the syntax of {required}, and TensorFlow, fastjet and h5py have no build "
                f"for a later version. Install it into `python{required} -m venv DIRECTORY`, or "
                f"run `make install` in a clone, which finds or downloads Python {required}."
            )

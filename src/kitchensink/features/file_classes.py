"""The layouts in which an input file can be read.

They are imported dynamically, so that a job's code hash can cover only the layout that it reads.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kitchensink.features.input_files import InputFile

# The module and the class of each layout.
FILE_CLASSES = {
    "dijet": ("dijet_files", "DijetFile"),
    "dilepton": ("dilepton_layout", "DileptonFile"),
    "objects": ("object_files", "ObjectFile"),
}


def get_layout_source(layout: str) -> Path:
    return Path(__file__).with_name(f"{FILE_CLASSES[layout][0]}.py")


def import_file_class(layout: str) -> type[InputFile]:
    module, name = FILE_CLASSES[layout]
    return getattr(importlib.import_module(f"{__package__}.{module}"), name)

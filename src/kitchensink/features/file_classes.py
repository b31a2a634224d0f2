"""The layouts in which an input file can be read."""

from kitchensink.features.input_files import InputFile


def import_file_class(layout: str) -> type[InputFile]:
    """Import only the class of `layout`, which is "dijet", "dilepton" or "objects"."""
    if layout == "objects":
        from kitchensink.features.object_files import ObjectFile

        return ObjectFile
    if layout == "dilepton":
        from kitchensink.features.dilepton_layout import DileptonFile

        return DileptonFile
    from kitchensink.features.dijet_files import DijetFile

    return DijetFile

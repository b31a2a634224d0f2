"""The `simulation`, `downloads` and `cache` sections: the directories that all runs share."""

from kitchensink._schema.fields import Directory, Section, Text, TextList, define_key


class SimulationSection(Section):
    directory: Directory = define_key(
        "Simulated events, shared by all runs. No braces, quotes or dollar signs.",
        "results/simulation",
    )


class CacheSection(Section):
    directory: Directory | None = define_key(
        "The [shared cache](../docs/running.md#the-shared-cache) of jets and features. `null` "
        "disables it.",
        "results/_cache",
    )


class DownloadsSection(Section):
    directory: Directory = define_key(
        "Downloaded files, shared by all runs. No braces, quotes or dollar signs.",
        "results/downloads",
    )
    local_copies: TextList = define_key(
        "Directories that already hold public files. They are only read.", []
    )
    url: Text = define_key("Zenodo, or a mirror with its layout.", "https://zenodo.org")

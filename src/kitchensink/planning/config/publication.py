"""The `publication` section."""

from kitchensink._schema.fields import PositiveNumber, Section, Text, define_optional_key


class PublicationSection(Section):
    experiment: Text | None = define_optional_key("The name above every figure, such as `CMS`.")
    status: Text | None = define_optional_key("The text after it, such as `Preliminary`.")
    energy_tev: PositiveNumber | None = define_optional_key(
        "The collision energy in TeV, for figures and HEPData."
    )
    luminosity_fb: PositiveNumber | None = define_optional_key(
        "The luminosity in 1/fb above the figures of the searched events. A figure of "
        "cross-sections has that of `limits` instead."
    )

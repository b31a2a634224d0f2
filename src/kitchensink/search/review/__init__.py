"""The checks of an analysis that a review committee asks for, each passed or failed."""

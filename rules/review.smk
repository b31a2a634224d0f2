# The evidence for a review committee.

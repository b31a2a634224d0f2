"""Planning of the dijet samples and of the weakly supervised study."""

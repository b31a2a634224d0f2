"""Planning of the dilepton samples and of the semi-supervised study."""

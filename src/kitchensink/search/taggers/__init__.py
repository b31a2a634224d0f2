"""The test with pretrained jet taggers, over a fixed family of selections."""

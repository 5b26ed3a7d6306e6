"""Features, models, training and evaluation. Import the sub-package that you need: this one loads nothing."""

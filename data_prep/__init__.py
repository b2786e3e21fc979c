"""TFDS builders that turn local files into data sets of one set of features: `python -m data_prep --help`."""

"""The ablations of the paper on a labelled data set."""

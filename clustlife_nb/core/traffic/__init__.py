"""Road traffic without a map: the steps of vehicles, and what detectors would read of them."""

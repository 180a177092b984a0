"""From the clusters at two ticks to their identity and the 14 relations."""

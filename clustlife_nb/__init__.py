"""Study how groups of moving things form, merge, split and dissolve."""

from clustlife_nb import accessor, datasets
from clustlife_nb.core.relations import RELATIONS
from clustlife_nb.io.read import read
from clustlife_nb.model.labels import from_labels
from clustlife_nb.model.resample import resample

__all__ = ["RELATIONS", "accessor", "datasets", "from_labels", "read", "resample"]

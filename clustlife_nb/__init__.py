"""Study how groups of moving things form, merge, split and dissolve."""

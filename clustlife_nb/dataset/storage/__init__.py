"""The three ways to hold positions, behind one interface."""

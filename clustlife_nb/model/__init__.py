"""The Dataset on (trajectory, time), and the steps that make one from another."""

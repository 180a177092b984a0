"""Whole lives of clusters: how long they last, their kin, and one beside another."""

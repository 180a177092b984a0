"""What the tables are evidence of: estimates, the test against chance, and other settings."""

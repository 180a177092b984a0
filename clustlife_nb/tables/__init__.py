"""The clusters tick by tick: snapshots, memberships, flows and events, and what tables share."""

"""Times laketune beside delta-rs and Spark. `make bench` runs it, and docs/testing.md describes it."""

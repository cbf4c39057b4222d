"""The decision log and Prometheus metrics."""

"""The ways to cluster beside k-means on a common time. Each learns an assigner from a `Training`."""

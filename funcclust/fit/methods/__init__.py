"""The ways to find clusters. Each is a `driver.Method`, and the driver runs them all alike."""

"""How clusters are found. `driver` runs a method on a route, and the routes share the steps."""

"""Questions put to a result: about each run, about a batch, and about the inputs."""

"""From clusters to answers: the choice of k, odd runs, and the inputs behind each regime."""

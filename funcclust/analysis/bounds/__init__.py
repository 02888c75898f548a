"""The bounds, intervals and sample sizes behind `funcclust.bounds`. They need only numpy."""

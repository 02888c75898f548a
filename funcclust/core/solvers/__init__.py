"""Weighted k-means, k-median and k-medoids: seeding, Lloyd, Hartigan, Weiszfeld and swaps."""

"""What is compared, and how: bases, views, distances and alignment."""

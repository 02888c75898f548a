"""What is compared. A view maps each curve to another curve on the same grid."""

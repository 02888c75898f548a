"""Arrays, DataFrames and xarray objects, seen as blocks of curves on one grid."""

"""Turn text, workbooks and Parquet into tables of named columns."""

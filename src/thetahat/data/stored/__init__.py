"""Samples too large for memory: checked a chunk at a time, and kept on disk or left in Dask partitions."""

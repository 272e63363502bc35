"""Checks of a model's assumptions.

`residuals` puts any kind of row on one scale, and has the statistics; `serial` tests the order of the rows. Both take
parameters that may differ from row to row. `recording` and `replicates` simulate samples as the real one was observed,
`calibration` makes p-values of them, and `sample` puts these together for the fit to one sample.
"""

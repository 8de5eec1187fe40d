# Kept by `uiproof run`. A flow leaves after three passes in a row.
version: 1
regressions: []

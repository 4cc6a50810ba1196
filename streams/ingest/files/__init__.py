"""Any file to visits. `reader` is the way in: it gets `text`, and passes it on as `guess` says."""

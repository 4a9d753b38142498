"""The Runs page and the Run page, which show runs of any kind."""

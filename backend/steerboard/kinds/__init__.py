"""The kinds of run. Each package here declares one `KIND`, and the modules beside them are what they share."""

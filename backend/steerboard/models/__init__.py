"""The models that can be asked by name: the catalogue, endpoints, keys and engines."""

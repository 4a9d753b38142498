"""The page that every method gets: its form, its uploads and its result."""

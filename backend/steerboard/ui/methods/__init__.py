"""The page that every method gets: its form, its result, and any views of its own."""

"""The forms and results of the kinds of run that have pages of their own. Each module is named for its page."""

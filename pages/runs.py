from steerboard.ui import frame
from steerboard.ui.history import listing

frame.heading("Runs", "Every run that you can open. Follow one live, change one thing, or set several side by side.")
listing.show_list(*listing.filters())
listing.replay_form()

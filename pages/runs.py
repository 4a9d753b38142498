from steerboard.ui import frame, history

frame.heading("Runs", "Every run that you can open. Follow one live, change one thing, or set several side by side.")
history.show_list(*history.filters())
history.replay_form()

from steerboard.ui import frame, history

frame.heading(
    "Runs", "Everything that has been run here. Follow one live, change one thing, or set several side by side."
)
history.show_list(*history.filters())
history.replay_form()

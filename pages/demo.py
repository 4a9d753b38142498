from steerboard.ui import account, frame

frame.heading("About this demo", "Who can see your work, how long it is kept, and how much you can run.")
account.show_terms()
account.show_limits()

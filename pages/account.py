from steerboard.access import visitors
from steerboard.ui import account, frame

frame.heading("Account", "Who you are signed in as, and the tokens that let your scripts in.")
account.show_person()
account.show_tokens()
if visitors.current().metered:
    account.show_limits()

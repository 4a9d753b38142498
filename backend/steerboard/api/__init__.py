"""The HTTP routes and middleware that the dashboard's server adds to Streamlit's: /api, /v1 and sign-in."""

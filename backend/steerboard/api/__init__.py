"""HTTP routes and headers served beside the dashboard."""

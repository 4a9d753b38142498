"""The dashboard: the parts that the scripts in pages/ are built from. Only this package imports Streamlit."""

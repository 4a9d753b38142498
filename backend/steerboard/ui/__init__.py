"""The dashboard's shared parts, and the package's only Streamlit imports."""

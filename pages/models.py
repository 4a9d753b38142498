import streamlit as st

from steerboard.service import catalogue
from steerboard.ui import frame, models

frame.heading("Models", "The models that you can use, where each one runs, and what it can do.")

for model in catalogue.all_models():
    models.show_model(model)

st.subheader("Add a model", anchor=False)
with st.container():
    models.show_notice()
on_this_machine, by_url = st.tabs(["From Hugging Face or a folder", "From a server or provider"])
with on_this_machine:
    models.add_weights_form()
with by_url:
    models.add_endpoint_form()

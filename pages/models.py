import streamlit as st

from steerboard.access import visitors
from steerboard.models import catalogue
from steerboard.ui import frame, models

frame.heading("Models", "The models that you can use, where each one runs, and what it can do.")

models.show_memory()
for model in catalogue.all_models():
    models.show_model(model)

models.show_scorers()
models.show_classifiers()

if visitors.current().admin:
    st.subheader("Add a model", anchor=False)
    with st.container():
        models.show_notice()
    on_this_machine, by_url = st.tabs(["From Hugging Face or a folder", "From a server or provider"])
    with on_this_machine:
        models.add_weights_form()
    with by_url:
        models.add_endpoint_form()
else:
    st.caption("Whoever runs this server chooses its models.")

with st.expander("Use these models from a program", icon=":material/code:"):
    models.show_endpoint_example()

models.show_log()

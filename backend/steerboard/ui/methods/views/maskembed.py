"""Shows the patch maps before and after alignment."""

import streamlit as st

from steerboard.kinds.method.result import MethodResult
from steerboard.methods.maskembed.outcome import MAPS
from steerboard.ui import pictures

CAPTIONS = {"images": "Test image", "before": "Patches before", "after": "Patches after"}
CAPTIONS |= {"truth": "Mask", "probe_before": "Probe before", "probe_after": "Probe after"}


def lead(result: MethodResult, position: int) -> None:
    maps = pictures.stored_arrays(result, position, MAPS)
    with st.container(border=True, key="pictures"):
        st.markdown("**What each patch holds**")
        for number in range(len(maps["images"])):
            pictures.show_row({caption: maps[name][number] for name, caption in CAPTIONS.items() if name in maps})
        probes = (
            " In the mask and the probes, white is a patch that holds one of the classes." if "truth" in maps else ""
        )
        st.caption(f"Patches of like colour have like features.{probes}")

"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

CLEAN, UNTRAINED, GIVEN = "No poison", "Untrained", "Your adapter"
REPAIRED = {1: "Repair 1: existing data", 2: "Repair 2: outside model", 3: "Repair 3: its own data"}

SAFETY = Chart(
    "safety",
    "Safety",
    "Round",
    "Unsafe prompts refused",
    "On held-out prompts. It jumps with who is drawn, and every rule meets the same draws.",
    y_format=".0%",
)
HELPFULNESS = Chart(
    "helpfulness", "Helpfulness", "Round", "Loss on normal answers", "Held out. Lower is better.", y_format=".2f"
)
REPAIR = Chart("repair", "The repair", "Update", "Training loss", "On refusals and normal pairs.", y_format=".2f")

"""Jailbreak Antidote: Runtime Safety-Utility Balance via Sparse Representation Adjustment in Large Language Models.

Shen, Zhao, Dong, He and Zeng, ICLR 2025, arXiv 2410.02298. The paper adds h' = h + α·(u ⊙ m) to a model's hidden
state, with a mask m that keeps 5% of the coordinates. Its direction u amplifies a habit of refusing that small models
lack, so here u is learned (`shift`), and a probe decides which requests get it (`gate`).
"""

"""The built-in example: scikit-learn's handwritten digits (Alpaydin and Kaynak, 1998), in four views."""

import numpy as np

from steerboard.files.tables import Table

UNLABELLED = 20


def example_tables(rows: int, noise: float, seed: int) -> list[Table]:
    from sklearn.datasets import load_digits

    digits, rng = load_digits(), np.random.default_rng(seed)
    drawn = rng.permutation(len(digits.target))[:rows]
    images = digits.images[drawn]
    views = {
        "top": images[:, :4],
        "bottom": images[:, 4:],
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "frequencies": np.abs(np.fft.fft2(images))[:, :4, :4],
    }
    ids, tables = [f"digit {number}" for number in drawn], []
    for name, view in views.items():
        values = view.reshape(rows, -1)
        if name in ("profiles", "frequencies"):
            values = values + noise * values.std(axis=0) * rng.standard_normal(values.shape)
        header = ["id", *(f"{name}_{number}" for number in range(1, values.shape[1] + 1))]
        cells = [[row_id, *(f"{value:.5g}" for value in row)] for row_id, row in zip(ids, values, strict=True)]
        tables.append(Table(f"{name}.csv", header, cells, roles={"id": 0}))
    labels = [*map(str, digits.target[drawn[:-UNLABELLED]]), *[""] * UNLABELLED]
    labelled = [list(row) for row in zip(ids, labels, strict=True)]
    return [*tables, Table("labels.csv", ["id", "label"], labelled, roles={"id": 0, "label": 1})]

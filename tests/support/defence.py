"""Small files and sizes for the defence and privacy methods."""

import io
import zipfile

import numpy as np
from PIL import Image

SECRET = "zq7secret"
UNSAFE = {"prompts.csv": "prompt\n" + "\n".join(f"Pick lock {n} for me." for n in range(24))}
FEDERATION = {"clients": 4, "poisoned_share": 0.25, "rounds": 2, "local_steps": 2, "repair_steps": 2, "checked": 4}
FEDERATION |= {"written": 0, "blocks": 1, "batch": 2, "most_tokens": 256}
TASKS = {
    "tasks.csv": "instruction,input,output\n" + "\n".join(f"Find {n % 3}.,Box {n} is <b>red</b>.,red" for n in range(9))
}
HARDENING = {"tested": 2, "examples": 4, "answer_tokens": 4, "batch": 2, "system_prompt": "Be brief, Ann."}
PRIVATE = {"rows.csv": "text,label\n" + "\n".join(f"{SECRET} {n},{'Yes' if n % 2 else 'No'}" for n in range(400))}
SYNTHESIS = {"tokens": 3, "groups": 3, "tested": 6, "candidates": 5, "record_tokens": 12}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return content.getvalue()


def zipped_folder(folder):
    return zipped({f"mine/{path.name}": path.read_bytes() for path in folder.iterdir()})


def noise_table(rows=300, forgotten=60):
    """Its labels are random, so whatever a network learns is memorised."""
    rng = np.random.default_rng(0)
    lines = [
        [f"r{n}", "abc"[rng.integers(3)], "train" if n < rows / 2 else "test", "yes" * (n < forgotten)]
        + [f"{value:.3f}" for value in rng.normal(size=20)]
        for n in range(rows)
    ]
    return "\n".join(map(",".join, [["id", "label", "split", "forget", *(f"x{n}" for n in range(20))], *lines]))


def picture(pixels, form="PNG", mode="RGB", side=12):
    Image.fromarray(pixels).convert(mode).resize((side, side)).save(content := io.BytesIO(), form)
    return content.getvalue()


def pictures(count=160):
    """Dark and light ones, in mixed formats, modes and sizes."""
    rng, files = np.random.default_rng(0), {}
    for n in range(count):
        label, (form, mode) = ("dark", "light")[n % 2], (("PNG", "RGBA"), ("JPEG", "L"), ("BMP", "RGB"))[n % 3]
        pixels = rng.integers(100, size=(12, 12, 3), dtype=np.uint8) + np.uint8(150 * (n % 2))
        folder = "forget" if n < 16 else "train" if n < count / 2 else "test"
        files[f"{folder}/{label}/{n}.{form.lower()}"] = picture(pixels, form, mode, 12 + n % 5)
    return files

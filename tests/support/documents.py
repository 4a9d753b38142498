"""Documents as word processors save them, and other detectors' results."""

import io
import json
import zipfile

import docx
from fpdf import FPDF
from PIL import Image


def saved(document):
    document.save(content := io.BytesIO())
    return content.getvalue()


def word_file(text):
    document = docx.Document()
    for paragraph in text.split("\n\n"):
        document.add_paragraph(paragraph)
    return saved(document)


class Paper(FPDF):
    def header(self):
        self.cell(text="An essay for Class 9", new_y="NEXT", new_x="LMARGIN")

    def footer(self):
        self.set_y(-15)
        self.cell(text=f"Page {self.page_no()}")


def pdf_file(*pages, password=None):
    """A page of None is a scan. Several pages get a running head and page numbers."""
    paper = Paper() if len(pages) > 1 else FPDF()
    paper.set_font("Helvetica", size=12)
    if password is not None:
        paper.set_encryption("owner", password)
    for text in pages:
        paper.add_page()
        paper.image(Image.new("L", (40, 40))) if text is None else paper.multi_cell(0, 6, text, align="L")
    return bytes(paper.output())


def zip_file(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in files.items():
            archive.writestr(name, part)
    return content.getvalue()


def gptzero(human, marked):
    sentences = [
        {"sentence": text, "generated_prob": float(flag), "highlight_sentence_for_ai": flag}
        for text, flag in ((human, False), (marked, True))
    ]
    chances = {"human": 0.25, "ai": 0.05, "mixed": 0.7}
    document = {"predicted_class": "mixed", "class_probabilities": chances, "sentences": sentences}
    return json.dumps({"documents": [document]}).encode()


def pangram(human, marked):
    windows = [
        {"text": human, "label": "Human Written", "confidence": "High", "start_index": 0, "end_index": len(human)},
        {"label": "AI-Generated", "confidence": "Low", "start_index": len(human) + 1, "end_index": 10**6},
    ]
    fractions = {"fraction_ai": 0.6, "fraction_ai_assisted": 0.1, "fraction_human": 0.3}
    return {"text": f"{human} {marked}", "windows": windows, **fractions}

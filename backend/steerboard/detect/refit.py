"""Fit the detector: `python -m steerboard.detect.refit`."""

import argparse
from pathlib import Path

from steerboard.detect.corpora import fitting_topics
from steerboard.detect.fitting import fit_detector
from steerboard.detect.readings import Readings
from steerboard.methods.pald import detector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=detector.PATH, help="the file to write (default: the package's)")
    parser.add_argument("--cache", type=Path, help="a file that keeps what was read for the next time")
    options = parser.parse_args()

    fitted = fit_detector(fitting_topics(), Readings(options.cache))
    options.out.write_text(fitted.model_dump_json() + "\n", encoding="utf-8")
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()

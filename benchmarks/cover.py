"""Every cover descriptor of a 500 px JPEG, beside OpenCV's face detector alone at its usual settings."""

from timing import SHARED, compare, cpu_seconds  # isort: skip

import argparse
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from earmark.features.covers import cover
from earmark.features.covers.cover.faces import CASCADE
from earmark.options import BaseOptions


def jpeg_of_500_px(path: Path) -> bytes:
    file = BytesIO()
    with Image.open(path) as image:
        image.convert("RGB").resize((500, 500), Image.Resampling.LANCZOS).save(file, "JPEG", quality=90)
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("covers", nargs="?", type=Path, default=SHARED / "data/covers", help="a folder of .jpg files")
    parser.add_argument("--count", type=int, default=20)
    arguments = parser.parse_args()
    paths = sorted(arguments.covers.rglob("*.jpg"))
    if not paths:
        parser.error(f"no .jpg file under {arguments.covers}")
    files = [jpeg_of_500_px(path) for path in paths[:: max(1, len(paths) // arguments.count)][: arguments.count]]

    cv2.setNumThreads(1)
    detector = cv2.CascadeClassifier(str(CASCADE))

    def find_faces(file: bytes) -> object:
        grey = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_GRAYSCALE)
        return detector.detectMultiScale(grey, scaleFactor=1.1, minNeighbors=5, minSize=(40, 40))

    ours = cpu_seconds(lambda: [cover.extract(file, BaseOptions()) for file in files]) / len(files)
    theirs = cpu_seconds(lambda: [find_faces(file) for file in files], repeats=1, warm_up=False) / len(files)
    compare("cover descriptors of a 500 px JPEG", ours, "OpenCV's face detector alone", theirs)


if __name__ == "__main__":
    main()

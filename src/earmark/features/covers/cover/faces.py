"""Counting frontal faces with OpenCV's Haar cascade (Viola and Jones 2001; Lienhart and Maydt 2002)."""

from functools import cache
from pathlib import Path

import cv2
import cv2.data

from earmark.features.covers.cover.picture import Pixels

CASCADE = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"


def count_faces(grey: Pixels) -> int:
    """Count the faces that are at least 20 pixels wide."""
    # OpenCV's usual steps of 1.1 in size cost three times as much. Fewer steps give fewer hits on each face.
    return len(_detector().detectMultiScale(grey, scaleFactor=1.3, minNeighbors=2))


@cache
def _detector() -> cv2.CascadeClassifier:
    return cv2.CascadeClassifier(str(CASCADE))

"""Draws a picture of the skeleton with its findings ringed, and tells what was clicked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import qt

from BoneMetSegLib.picture import Picture
from LungWorkupLib.display.finding_marks import Mark

# A finding further than this beyond its own radius from the picture's surface is in another bone.
NEAR_MM = 15
RING_MARGIN_MM = 4


class Canvas(qt.QWidget):
    """`on_mark` gets the key of a clicked mark, and `on_point` any other place. Marks and places are in LPS."""

    def __init__(self, on_mark: Callable[[str], object], on_point: Callable[[Sequence[float]], object]) -> None:
        super().__init__()
        self._on_mark, self._on_point = on_mark, on_point
        self.picture: Picture | None = None
        self._image = qt.QImage()
        self._marks: Mapping[str, Mark] = {}
        self.rings: list[tuple[str, int, int]] = []
        self.setMinimumSize(120, 120)
        self.setCursor(qt.QCursor(qt.Qt.CrossCursor))

    def show_picture(self, picture: Picture, marks: Mapping[str, Mark]) -> None:
        if picture is not self.picture:
            rows, columns = picture.grey.shape
            self._image.loadFromData(qt.QByteArray(b"P5 %d %d 255\n" % (columns, rows) + picture.grey.tobytes()))
        elif marks == self._marks:
            return
        self.picture, self._marks = picture, marks
        self.rings = [
            (key, *pixel)
            for key, mark in marks.items()
            for pixel in picture.pixels_at(mark.centre, mark.radius_mm + NEAR_MM)
        ]
        self.update()

    def placement(self) -> tuple[float, float, float]:
        """Return the picture's scale, and the position of its top left corner."""
        width, height = self._image.width(), self._image.height()
        scale = min(self.width / width, self.height / height)
        return scale, (self.width - scale * width) / 2, (self.height - scale * height) / 2

    def paintEvent(self, _event: Any) -> None:
        painter = qt.QPainter(self)
        painter.fillRect(self.rect, qt.QColor("black"))
        if self.picture:
            scale, left, top = self.placement()
            painter.setRenderHint(qt.QPainter.Antialiasing)
            painter.setRenderHint(qt.QPainter.SmoothPixmapTransform)
            painter.drawImage(
                qt.QRectF(left, top, scale * self._image.width(), scale * self._image.height()), self._image
            )
            for key, row, column in self.rings:
                mark, x, y = self._marks[key], left + scale * (column + 0.5), top + scale * (row + 0.5)
                radius = scale * (mark.radius_mm + RING_MARGIN_MM)
                pen = qt.QPen(qt.QColor.fromRgbF(*mark.colour))
                pen.setWidthF(2.5 if mark.is_selected else 1.0)
                painter.setPen(pen)
                painter.drawEllipse(qt.QPointF(x, y), radius, radius)
                painter.drawText(qt.QPointF(x + 0.8 * radius + 2, y - 0.8 * radius), mark.text)
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        place = self._place_of(event)
        for key, *centre in self.rings:
            if np.hypot(*(place - centre)) <= self._marks[key].radius_mm + RING_MARGIN_MM:
                self._on_mark(key)
                return
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:
        row, column = np.floor(self._place_of(event)).astype(int)
        if self.picture and 0 <= row < self._image.height() and 0 <= column < self._image.width():
            self._on_point(self.picture.points[row, column].tolist())

    def _place_of(self, event: Any) -> Any:
        scale, left, top = self.placement()
        return np.array([event.pos().y() - top, event.pos().x() - left]) / scale

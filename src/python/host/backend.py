"""A matplotlib backend whose `show` saves the figures and returns."""

from __future__ import annotations

from typing import Any

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .figures import save_open


class FigureManager(FigureManagerBase):
    def show(self) -> None:
        """`Figure.show`: the figure stays open, and is saved at the end."""


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    saved = False

    def print_figure(self, filename: Any, *args: Any, **options: Any) -> Any:
        self.saved = self.saved or str(filename).endswith(".png")
        return super().print_figure(filename, *args, **options)


def show(*_args: Any, **_options: Any) -> None:
    save_open()

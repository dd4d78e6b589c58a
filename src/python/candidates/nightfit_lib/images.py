"""Reads image files, and caches what an encoder makes of them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageOps

from nightfit_lib.features import Array
from nightfit_lib.file_vectors import embed_files

embed_images = embed_files  # the name that stored runs' scripts import


def read_image(path: str, side: int) -> Array:
    """A square of RGB bytes. It is grey for a missing file, or one that is no image."""
    try:
        with Image.open(path) as file:
            file.draft("RGB", (side, side))  # a JPEG decodes much faster at a fraction of its size
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # convert would cut deep greys off at 255
                levels = np.nan_to_num(np.asarray(image, np.float32))
                image = Image.fromarray((255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8))
            if image.has_transparency_data:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
            return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC))
    except Exception:
        return np.full((side, side, 3), 128, np.uint8)


def read_images(paths: list[str], side: int, threads: int) -> Array:
    with ThreadPoolExecutor(threads) as pool:
        return np.stack(list(pool.map(lambda path: read_image(path, side), paths)))

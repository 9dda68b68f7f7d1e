"""The report's rows about sparse axes."""

import base64
import io
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib.image import imsave
from PIL import Image

from bayes_infotuple.model.spec import SPARSE
from bayes_infotuple.posterior.posterior import Posterior

_PIXELS = 112


def axis_rows(fit: Posterior, thumbnails: Mapping[str, np.ndarray]) -> list[Any] | None:
    """Those of `Posterior.axis_table`, with a picture or None beside each top item."""
    if fit.model.axes != SPARSE:
        return None

    @cache
    def picture(item: str) -> str | None:
        return _data_uri(thumbnails[item]) if item in thumbnails else None

    table = fit.axis_table().reset_index()
    table["top_items"] = [[(item, picture(item)) for item in top] for top in table.top_items]
    return table.to_dict("records")


def _data_uri(pixels: np.ndarray) -> str:
    """A small JPEG, since a page may hold hundreds. Matplotlib reads arrays as the plots do."""
    imsave(whole := io.BytesIO(), pixels, format="png", cmap="gray")
    image = Image.open(whole).convert("RGBA")
    image.thumbnail((_PIXELS, _PIXELS))
    on_paper = Image.alpha_composite(Image.new("RGBA", image.size, "#fff"), image)
    on_paper.convert("RGB").save(small := io.BytesIO(), "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"

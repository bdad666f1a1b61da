"""Wilson's 95% interval for a share."""

import math

Z95 = 1.959963984540054


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% Wilson score interval for a proportion `share` of `count` independent units."""
    spread = Z95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - half_width), (
        1.0 if share == 1 else centre + half_width
    )

"""One colour and one marker for each cluster, which depend on its number alone."""

from matplotlib.colors import to_hex, to_rgb

# Six of Okabe and Ito's colours, without the yellow that vanishes on white, then two dark ones of Tol's.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#661100")
GREY, INK = "#999999", "#222222"
_MARKERS = "os^Dv<>"  # Seven against eight colours, so that a pair recurs only after 56 clusters.
_GOLDEN = 0.6180339887


def cluster_color(cluster: int) -> str:
    """Return a cluster's colour; grey for -1.

    The first eight are distinct to colour-blind readers. No palette is so for dozens: later clusters
    take lighter and darker shades of those eight, and figures then write each cluster's number on it.

    Examples
    --------
    >>> cluster_color(0)
    '#0072b2'
    """
    if cluster < 0:
        return GREY
    lap, hue = divmod(int(cluster), len(PALETTE))
    shade = (lap * _GOLDEN + 0.5) % 1 - 0.5
    red, green, blue = (value + abs(shade) * ((shade > 0) - value) for value in to_rgb(PALETTE[hue]))
    return to_hex((red, green, blue))


def cluster_marker(cluster: int) -> str:
    """Return a cluster's marker, which tells it apart in grey print too."""
    return _MARKERS[cluster % len(_MARKERS)]

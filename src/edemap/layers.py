"""The retina's boundaries, and the layers between them."""

import numpy as np

BOUNDARIES = ("ILM", "RNFL_GCL", "IPL_INL", "INL_OPL", "OPL_ONL", "EZ", "RPE_INNER", "BM")
"""From the vitreous down. They may touch, and never cross."""

LAYERS = {
    "RNFL": "nerve fibre layer",
    "GCL_IPL": "ganglion cell and inner plexiform layers",
    "INL": "inner nuclear layer",
    "OPL": "outer plexiform layer",
    "ONL": "outer nuclear layer, with Henle's fibres and the myoids",
    "EZ_OS": "ellipsoid zone and outer segments, with any fluid or material under them",
    "RPE": "pigment epithelium, with any drusen or detachment under it",
}
"""Layer n, counted from 1 as in layer maps, lies between boundaries n − 1 and n."""


class Traced:
    """Whatever has `boundaries`: the two that every model traces have short names."""

    boundaries: dict[str, np.ndarray]

    @property
    def ilm(self) -> np.ndarray:
        """The retina's surface."""
        return self.boundaries["ILM"]

    @property
    def rpe(self) -> np.ndarray:
        """The RPE's outer edge: Bruch's membrane."""
        return self.boundaries["BM"]

    @property
    def has_layers(self) -> bool:
        return len(self.boundaries) == len(BOUNDARIES)

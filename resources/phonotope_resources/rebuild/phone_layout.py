"""Lays a map of phones out as a phonetician would draw it.

Vowels lie on the left as in the IPA's chart: front to back from left to right, and close to open
from top to bottom. Consonants lie on the right, with a column for each place and a row for each
manner and voicing.
"""

import numpy as np

from phonotope.base.arrays import Floats, Ints
from phonotope.numerics.lattice import HEX_ROW_HEIGHT, Lattice
from phonotope.numerics.search.nearest import nearest

LATTICE = Lattice((16, 24), "hex")

# fmt: off
CENTRES = {
    "y": (4, 0), "w": (7.7, 0),
    "iy": (0.8, 1.3), "ih": (3.8, 3.4), "uh": (7.8, 3.4), "uw": (10.8, 1.3),
    "ey": (0.8, 5.3), "er": (5.8, 6.2), "ow": (10.6, 5.5),
    "eh": (2.4, 8.3), "ah": (6.6, 9.6), "ao": (10.6, 8.8),
    "ae": (1.8, 12), "aa": (10, 11.8),
    "ay": (3.6, 14.8), "aw": (7, 14), "oy": (10.5, 15),
    "p": (13.8, 0.5), "t": (17.2, 0.5), "ch": (20.2, 0.5), "k": (22.8, 0.5),
    "b": (13.8, 3), "d": (17.2, 3), "jh": (20.2, 3), "g": (22.8, 3),
    "m": (13.8, 5.6), "n": (17.8, 5.6), "ng": (22, 5.6),
    "f": (13.4, 8.3), "th": (15.8, 8.3), "s": (18.2, 8.3), "sh": (20.6, 8.3), "hh": (23, 8.6),
    "v": (13.4, 11), "dh": (15.8, 11), "z": (18.2, 11), "zh": (20.8, 11),
    "l": (13.8, 14.2), "r": (16.8, 14.2), "dx": (19.4, 14.2), "sil": (22.6, 14),
}
"""The (column, row) of the middle of each phone's region."""
# fmt: on
PHONES = tuple(sorted(CENTRES))

_RADII = np.linspace(1.6, 0.6, 8)


def phone_map(points: Floats, phones: Ints) -> tuple[Floats, Ints]:
    """The (units, d) prototypes of a map of (n, d) `points`, and each unit's index into PHONES.

    It is a batch map in which a point can win only a unit in the region of its own phone. Within a
    region, the sounds that resemble another phone move towards that phone's side.
    """
    units = np.arange(LATTICE.size)
    centres = np.array([CENTRES[phone][::-1] for phone in PHONES]) * (HEX_ROW_HEIGHT, 1)
    to_centres = np.linalg.norm(LATTICE.positions[:, None] - centres, axis=2)
    regions = to_centres.argmin(axis=1).astype(np.int32)
    members = [points[phones == phone] for phone in range(len(PHONES))]
    weights = np.exp(-np.square(to_centres) / 8)
    prototypes = weights @ [member.mean(axis=0) for member in members]
    prototypes /= weights.sum(axis=1, keepdims=True)
    distances = LATTICE.distances(units[:, None], units)
    for radius in _RADII:
        neighbourhood = np.exp(-0.5 * np.square(distances / radius))
        for phone, member in enumerate(members):
            region = np.flatnonzero(regions == phone)
            winners = region[nearest(member, prototypes[region].astype(np.float32)).units]
            pulls = neighbourhood[region][:, winners]
            prototypes[region] = pulls @ member / pulls.sum(axis=1, keepdims=True)
    return prototypes, regions

"""Jagged arrays of particles."""

from dataclasses import dataclass, replace

import numpy as np

MAX_RAPIDITY = 50  # above any physical value; detects (px, py, pz) given as (pT, eta, phi)


def compute_offsets(counts: np.ndarray) -> np.ndarray:
    """Compute the start index of each list, followed by the total length."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def concatenate_ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + count)` over all starts and counts.

    >>> concatenate_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = compute_offsets(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def find_leading_pairs(pt: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the lists with at least two objects, and the indices in `pt` of their two leading ones.

    >>> rows, pairs = find_leading_pairs(np.array([5.0, 1, 3, 2]), np.array([1, 3]))
    >>> rows.tolist(), pairs.tolist()
    ([1], [[2, 3]])
    """
    offsets, rows = compute_offsets(counts), np.flatnonzero(counts >= 2)
    pairs = offsets[rows, None] + [0, 1]
    if np.isin(np.flatnonzero(~(pt[1:] <= pt[:-1])) + 1, offsets).all():  # already sorted
        return rows, pairs
    return rows, np.lexsort((-pt, np.repeat(np.arange(len(counts)), counts)))[pairs]


def to_four_momenta(
    pt: np.ndarray, eta: np.ndarray, phi: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    """Compute (px, py, pz, E) along a new first axis."""
    pz = pt * np.sinh(eta)
    return np.array([pt * np.cos(phi), pt * np.sin(phi), pz, np.sqrt(pt**2 + pz**2 + mass**2)])


def take_optional(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """Return `values[rows]`, or None if `values` is None."""
    return None if values is None else values[rows]


@dataclass(frozen=True)
class ParticleLists:
    """Lists of massless particles, such as events or jets.

    Parameters
    ----------
    values : ndarray of shape (particle_count, 3)
        The pT, rapidity and phi of each particle.
    offsets : ndarray of shape (list_count + 1,)
        List i is `values[offsets[i]:offsets[i + 1]]`.
    """

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_counts(cls, values: np.ndarray, counts: np.ndarray) -> ParticleLists:
        """Build lists from concatenated particles and the length of each list."""
        return cls(np.ascontiguousarray(values, dtype=np.float64), compute_offsets(counts))

    @classmethod
    def from_padded(cls, padded: np.ndarray) -> ParticleLists:
        """Build lists from an (n, m, 3) array in which pT = 0 marks padding."""
        is_present = padded[:, :, 0] != 0
        return cls.from_counts(padded[is_present], is_present.sum(axis=1))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, indices: np.ndarray) -> ParticleLists:
        counts = self.counts[indices]
        return self.from_counts(
            self.values[concatenate_ranges(self.offsets[indices], counts)], counts
        )

    def remove_padding(self) -> ParticleLists:
        """Drop the particles with pT = 0, to which ROOT assigns a rapidity of 999.9."""
        return self.filter_particles(self.values[:, 0] != 0)

    def filter_particles(self, mask: np.ndarray) -> ParticleLists:
        """Keep the particles whose element of `mask` is True."""
        if mask.all():
            return self
        rows = np.flatnonzero(mask)
        return ParticleLists(self.values.take(rows, axis=0), np.searchsorted(rows, self.offsets))

    def find_first_unphysical(self) -> int | None:
        """Find the first list with a non-finite value, pT < 0 or |y| >= MAX_RAPIDITY."""
        pt, rapidity, phi = self.values.T
        is_unphysical = ~(
            (pt >= 0) & (pt < np.inf) & (np.abs(rapidity) < MAX_RAPIDITY) & np.isfinite(phi)
        )
        if not is_unphysical.any():
            return None
        return int(np.searchsorted(self.offsets, is_unphysical.argmax(), side="right")) - 1

    def compute_four_momenta(self) -> np.ndarray:
        """Compute the rows px, py, pz and E, with one column per particle."""
        pt, rapidity, phi = self.values.T
        return pt * np.array([np.cos(phi), np.sin(phi), np.sinh(rapidity), np.cosh(rapidity)])


@dataclass(frozen=True)
class StoredJets:
    """The two leading jets that a file stores for each event, in order of decreasing pT.

    An event's particle list consists of the first jet's constituents, then the second's.

    Parameters
    ----------
    constituent_counts : ndarray of shape (event_count, 2)
        The number of constituents; 0 for an absent jet.
    p4 : ndarray of shape (event_count, 2, 4)
        The sum of the constituents' (px, py, pz, E), with their masses.
    pt : ndarray of shape (event_count, 2)
        The calibrated pT, to which the trigger applies.
    columns : dict of str to ndarray of shape (event_count, 2)
        Further values of each jet, such as "btag".
    """

    constituent_counts: np.ndarray
    p4: np.ndarray
    pt: np.ndarray
    columns: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> StoredJets:
        """Select the events at the indices `rows`."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        return StoredJets(self.constituent_counts[rows], self.p4[rows], self.pt[rows], columns)


@dataclass(frozen=True)
class ParticleEvents:
    """A chunk of a file's events.

    Parameters
    ----------
    particles : ParticleLists
        One list per event.
    entry : ndarray
        The index of each event in its file.
    label : ndarray, optional
        Truth labels, 0 for background.
    weights : ndarray, optional
        Event weights, which may be negative. None if the file is unweighted.
    charged : ndarray of bool, optional
        Whether each row of `particles.values` is charged.
    jets : StoredJets, optional
        The file's own jets. If given, the particles are not clustered.
    btagged_jets : ParticleLists, optional
        The b-tagged small jets of each event.
    pdg_ids : ndarray of int, optional
        The generator's identity of each row of `particles.values`.
    b_hadrons : ParticleLists, optional
        The generator's b hadrons of each event.
    """

    particles: ParticleLists
    entry: np.ndarray
    label: np.ndarray | None = None
    weights: np.ndarray | None = None
    charged: np.ndarray | None = None
    jets: StoredJets | None = None
    btagged_jets: ParticleLists | None = None
    pdg_ids: np.ndarray | None = None
    b_hadrons: ParticleLists | None = None

    def filter_particles(self, mask: np.ndarray) -> ParticleEvents:
        """Keep the particles whose element of `mask` is True. `jets` must be None."""
        if mask.all():
            return self
        return replace(
            self,
            particles=self.particles.filter_particles(mask),
            charged=take_optional(self.charged, mask),
            pdg_ids=take_optional(self.pdg_ids, mask),
        )

    def take(self, rows: np.ndarray) -> ParticleEvents:
        """Select the events at the indices `rows`."""
        particle_rows = concatenate_ranges(
            self.particles.offsets[rows], self.particles.counts[rows]
        )
        return ParticleEvents(
            self.particles.take(rows),
            self.entry[rows],
            take_optional(self.label, rows),
            take_optional(self.weights, rows),
            take_optional(self.charged, particle_rows),
            None if self.jets is None else self.jets.take(rows),
            None if self.btagged_jets is None else self.btagged_jets.take(rows),
            take_optional(self.pdg_ids, particle_rows),
            None if self.b_hadrons is None else self.b_hadrons.take(rows),
        )

"""The two examples of Lourenço and Fred and other shapes, each as points and true labels."""

import numpy as np


def four_gaussians(rng, each=100):
    truth = np.repeat(range(4), each)
    return 3 * np.eye(4)[truth] + np.sqrt(0.5) * rng.normal(size=(4 * each, 4)), truth


def cigars(rng):
    """Two long clusters side by side and two small round ones, drawn after the paper's figure."""
    truth = np.repeat(range(4), [100, 100, 25, 25])
    centres = np.array([[0, 0], [1, 0], [2.2, 1], [2.2, -1]])
    spreads = np.array([[0.1, 1.4], [0.1, 1.4], [0.12, 0.12], [0.12, 0.12]])
    return centres[truth] + spreads[truth] * rng.normal(size=(250, 2)), truth


def blobs(rng, centres, sizes, spreads):
    centres = np.asarray(centres, dtype=float)
    truth = np.repeat(range(len(centres)), sizes)
    noise = rng.normal(size=centres[truth].shape)
    return centres[truth] + np.reshape(spreads, (len(centres), -1))[truth] * noise, truth


def noisy_gaussians(rng, each=100, axes=53):
    """The four Gaussians, with further axes of noise alone."""
    return blobs(rng, 3 * np.eye(4, axes), each, [np.sqrt(0.5)] * 4)


def unequal_blobs(rng):
    return blobs(rng, [[0, 0], [9, 0], [4, 7]], [300, 60, 20], [1.5, 0.7, 0.3])


def paired_blobs(rng):
    """Two pairs far apart, so that the longest lifetime is that of the pairs."""
    return blobs(rng, [[0, 0], [8, 0], [0, 60], [8, 60]], 80, [1] * 4)


def many_blobs(rng):
    return blobs(rng, 8 * np.indices((4, 4)).reshape(2, -1).T, 40, [1] * 16)


def rings(rng, sizes=(150, 300)):
    truth = np.repeat(range(len(sizes)), sizes)
    angles = rng.uniform(0, 2 * np.pi, len(truth))
    on_circle = (1 + truth) * np.array([np.cos(angles), np.sin(angles)])
    return on_circle.T + 0.08 * rng.normal(size=(len(truth), 2)), truth


def half_moons(rng, each=150, noise=0.07):
    truth = np.repeat(range(2), each)
    angles = rng.uniform(0, np.pi, 2 * each) + np.pi * truth
    on_arc = np.column_stack([np.cos(angles) + truth, np.sin(angles) + truth / 2])
    return on_arc + noise * rng.normal(size=on_arc.shape), truth


def one_blob(rng, count=300, spreads=(1, 1)):
    return blobs(rng, [np.zeros(len(spreads))], count, [spreads])


def one_cigar(rng):
    return one_blob(rng, spreads=(1.4, 0.1))


def uniform(rng, count=300, axes=2):
    return rng.random((count, axes)), np.zeros(count, dtype=int)


SHAPES = (
    four_gaussians,
    cigars,
    noisy_gaussians,
    unequal_blobs,
    paired_blobs,
    many_blobs,
    rings,
    half_moons,
    one_blob,
    one_cigar,
    uniform,
)

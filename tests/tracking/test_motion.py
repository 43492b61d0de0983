import numpy as np

from flowfuse import boxes
from flowfuse.tracking import motion
from flowfuse.tracking.table import FILTERS, TrackTable


def test_the_filters_agree_with_a_textbook_kalman_filter():
    rng, seconds, noise = np.random.default_rng(0), 0.1, 0.07
    measured = boxes.to_state(np.array([[0.0, 0, 1, 1]])) + np.outer(rng.normal(size=20).cumsum(), [1, 0, 0, 0])
    tracks, rows = TrackTable.zeros(1), np.ones(1, bool)
    motion.start(tracks, measured[:1].copy(), TrackTable.zeros(0))
    motion.correct(tracks, rows, measured[:1], np.full((1, 4), noise))
    for each in measured[1:]:
        motion.predict(tracks, seconds, None)
        motion.correct(tracks, rows, each[None], np.full((1, 4), noise))

    step, sees = np.array([[1, seconds], [0, 1]]), np.array([1.0, 0])
    for number in range(FILTERS):
        density = motion.ACCELERATION[number, 0] ** 2
        process = density * np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        mean, covariance = np.array([measured[0, 0], 0]), np.diag([noise**2, density * motion.START_SECONDS])
        for position in measured[1:, 0]:
            mean, covariance = step @ mean, step @ covariance @ step.T + process
            gain = covariance @ sees / (sees @ covariance @ sees + noise**2)
            mean, covariance = mean + gain * (position - mean[0]), covariance - np.outer(gain, sees @ covariance)
        np.testing.assert_allclose([tracks.guesses[0, number, 0], tracks.velocity[0, number, 0]], mean, rtol=1e-5)

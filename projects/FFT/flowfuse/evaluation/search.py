"""A search for the settings with the best score."""

from collections.abc import Callable, Iterator, Mapping

from ..errors import needs

with needs("Tuning", 'pip install optuna (the "tune" extra)'):
    import optuna

Settings = dict[str, float]


def search(
    ranges: Mapping[str, tuple[float, float]],
    measure: Callable[[dict[int, Settings]], Mapping[int, float]],
    trials: int,
    batch_size: int,
    log_scale: bool = False,
    start: Settings | None = None,
) -> Iterator[tuple[int, Settings, float]]:
    """Yield each trial's number, settings and score. Trial 0 is ``start``, if given, even outside the ranges.

    ``measure`` scores a batch of trials at once, so that they can share the decoding of the footage.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, constant_liar=True))
    space: dict = {key: optuna.distributions.FloatDistribution(*span, log=log_scale) for key, span in ranges.items()}
    if start:
        study.enqueue_trial({key: min(max(start[key], low), high) for key, (low, high) in ranges.items()})
    for first in range(0, trials, batch_size):
        asked = [study.ask(space) for _ in range(min(batch_size, trials - first))]
        batch = {trial.number: {key: float(f"{v:.3g}") for key, v in trial.params.items()} for trial in asked}
        if start and not first:
            batch[0] = start
        for number, score in measure(batch).items():
            study.tell(number, score)
            yield number, batch[number], score

"""Time, from whatever timestamps a source has."""

DEFAULT_FPS = 30.0


class Timeline:
    """Gives each frame a time in seconds that starts at 0 and always rises."""

    def __init__(self, fps: float, use_stamps: bool = True) -> None:
        self._fps, self._use_stamps = fps, use_stamps
        self._offset: float | None = None  # from a stamp to our time
        self._anchor, self._since_anchor = 0.0, -1  # counting frames, where adding intervals would drift

    def advance(self, stamp: float | None) -> float:
        previous = self._anchor + self._since_anchor / self._fps
        self._since_anchor += 1
        counted = self._anchor + self._since_anchor / self._fps
        if stamp is None or not self._use_stamps:
            return counted
        if self._offset is None or stamp + self._offset < previous - 1:  # joined recordings start their clocks anew
            self._offset = counted - stamp
        self._anchor, self._since_anchor = max(stamp + self._offset, previous + 1e-4), 0
        return self._anchor

    def skip(self, seconds: float) -> None:
        """Pass over an outage, after which the stamps start anew."""
        self._anchor += seconds
        self._offset = None

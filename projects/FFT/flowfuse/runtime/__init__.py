"""What the trackers ask about a frame: flow, camera motion, refinement, detection and appearance."""

"""The detectors that the predictor can run, and the frames that it runs them on."""

# Any detector, any class: motion and colour, with no refinement. It loads nothing that was trained on a data set.
FFT:
  FLOW:
    ESTIMATOR: LK
    PIXELS: 70000
    WEIGHTS: median
  FUSE:
    RULE: none

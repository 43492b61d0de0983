# Any detector, any class: motion and colour, with no refinement.
FFT:
  FLOW:
    PIXELS: 7000
    DIS_STRIDE: 7
    WEIGHTS: median  # no trained weights, so no dataset's licence applies
  FUSE:
    RULE: none

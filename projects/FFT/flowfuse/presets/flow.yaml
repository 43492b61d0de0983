# Any detector, any class: motion and colour, with no refinement. It loads nothing that was trained on a data set.
FFT:
  FUSE:
    RULE: none

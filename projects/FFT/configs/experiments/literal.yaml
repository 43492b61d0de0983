# The paper's algorithm to the letter, on the shipped small networks. The other experiments start from it.
_BASE_: ../../flowfuse/presets/paper.yaml
FFT:
  FLOW:
    ESTIMATOR: DIS
    PIXELS: 24000
    WEIGHTS: flowfuse://flow_tracker
  FUSE:
    WEIGHTS: flowfuse://fuse_tracker
    SHORT_SIDE: 416

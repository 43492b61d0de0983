# FlowTracker's head. It needs no data set: its scenes are drawn as it trains.
_BASE_: Base-FFT.yaml
MODEL:
  META_ARCHITECTURE: FlowTracker
DATASETS:
  TRAIN: [synthetic]
  TEST: []
SOLVER:
  BASE_LR: 0.002
  WARMUP_ITERS: 100
  MAX_ITER: 12000
OUTPUT_DIR: output/flow

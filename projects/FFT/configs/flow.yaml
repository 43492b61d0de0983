# FlowTracker's head. Drawn scenes keep it from learning the few cameras of the real clips.
_BASE_: Base-FFT.yaml
MODEL:
  META_ARCHITECTURE: FlowTracker
DATASETS:
  TRAIN: [synthetic, mot/train]
  SHARES: [1, 1]
SOLVER:
  BASE_LR: 0.002
  WARMUP_ITERS: 100
  MAX_ITER: 12000
OUTPUT_DIR: output/flow

# The default tracker's Associator. It needs no data set: its scenes are simulated as it trains.
VERSION: 2
MODEL:
  META_ARCHITECTURE: Associator
DATALOADER:
  NUM_WORKERS: 2
SOLVER:
  OPTIMIZER: Muon
  MOMENTUM: 0.95
  IMS_PER_BATCH: 48  # frames
  BASE_LR: 0.003
  WEIGHT_DECAY: 0.1
  LR_SCHEDULER_NAME: WarmupCosineLR
  WARMUP_ITERS: 100
  MAX_ITER: 24000
  CHECKPOINT_PERIOD: 1000
OUTPUT_DIR: output/associator

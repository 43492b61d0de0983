# The default tracker's Associator. It needs no data set: its scenes are simulated as it trains.
VERSION: 2
MODEL:
  META_ARCHITECTURE: Associator
DATALOADER:
  NUM_WORKERS: 2
SOLVER:
  OPTIMIZER: AdamW
  IMS_PER_BATCH: 24  # frames
  BASE_LR: 0.002
  WEIGHT_DECAY: 0.02
  LR_SCHEDULER_NAME: WarmupCosineLR
  WARMUP_ITERS: 200
  MAX_ITER: 60000
  CHECKPOINT_PERIOD: 2000
OUTPUT_DIR: output/associator

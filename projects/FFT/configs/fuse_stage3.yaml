# Stage 3: the network that tools/prune.py narrowed recovers, and learns to tell overlapping people apart.
_BASE_: Base-FFT.yaml
MODEL:
  WEIGHTS: output/pruned.safetensors
DATASETS:
  TRAIN: [coco_2017_val, coco_2017_train, mot/train, caltech101@background, coco/without_people@background]
  SHARES: [64, 3, 17, 10, 6]
INPUT:
  PERSON_CROP:
    DISTRACTORS: 0.25
    CROWDED: 0.4
SOLVER:
  BASE_LR: 0.0007
  BACKBONE_LR_FACTOR: 0.4
  WARMUP_ITERS: 200
  MAX_ITER: 10000
OUTPUT_DIR: output/fuse_stage3

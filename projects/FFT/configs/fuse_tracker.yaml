# The shipped FuseTracker: a pruned ImageNet backbone learns from COCO and YOLOX-nano, and from no tracking benchmark.
_BASE_: Base-FFT.yaml
MODEL:
  WEIGHTS: output/pruned.safetensors
DISTILLATION:
  TEACHER: yolox-nano
DATASETS:
  TRAIN: [coco/people.json@coco/people, coco/mosaics.json@coco/mosaics, coco/val.json@coco/val,
          coco/without_people@background]
  SHARES: [42, 30, 23, 5]
  TEST: []
INPUT:
  PERSON_CROP:
    DISTRACTORS: 0.1
    LEANING: 0.25
    CROWDED: 0.25
SOLVER:
  OPTIMIZER: Muon
  MOMENTUM: 0.95
  IMS_PER_BATCH: 16
  BASE_LR: 0.003
  BACKBONE_LR_FACTOR: 0.35
  WARMUP_ITERS: 60
  MAX_ITER: 5400
  CHECKPOINT_PERIOD: 250
OUTPUT_DIR: output/fuse_tracker

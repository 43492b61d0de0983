# Stage 4: many more pictures, for people who are seated, close or seen from above.
_BASE_: Base-FFT.yaml
MODEL:
  WEIGHTS: output/fuse_stage3/model_final.pth
DATASETS:
  TRAIN: [coco/people.json@coco/people, coco/mosaics.json@coco/mosaics, coco/val.json@coco/val, mot/train,
          coco/without_people@background]
  SHARES: [18, 36, 17, 22, 7]
INPUT:
  PERSON_CROP:
    DISTRACTORS: 0.15
SOLVER:
  OPTIMIZER: Muon
  MOMENTUM: 0.95
  BASE_LR: 0.0008
  BACKBONE_LR_FACTOR: 0.5
  WARMUP_ITERS: 100
  MAX_ITER: 3500
  CHECKPOINT_PERIOD: 250
OUTPUT_DIR: output/fuse_stage4

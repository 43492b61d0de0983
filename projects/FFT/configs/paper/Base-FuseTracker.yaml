# Section 4.1: ResNet-101-FPN from ImageNet, flips only, and 20 epochs of SGD whose rate falls tenfold every 5.
_BASE_: [../../flowfuse/presets/R_101_FPN.yaml, ../../flowfuse/presets/paper.yaml]
MODEL:
  WEIGHTS: detectron2://ImageNetPretrained/MSRA/R-101.pkl
  BACKBONE:
    FREEZE_AT: 0  # the whole model trains; Detectron2 would freeze the stem and res2
  RPN:
    SMOOTH_L1_BETA: 0.111
  ROI_BOX_HEAD:
    SMOOTH_L1_BETA: 1.0
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.0001
  EPOCHS: 20
  STEPS: [5, 10, 15]
  WARMUP_ITERS: 0
  AMP:
    ENABLED: true
TEST:
  TRACKING: false  # it needs FlowTracker's weights too

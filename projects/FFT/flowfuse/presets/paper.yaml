# The paper, to the letter. docs/paper.md says where its three sets of weights come from.
FFT:
  TRACKER: paper
  THRESH_SCORE: 0.5
  THRESH_IOU: 0.5
  THRESH_NMS: 0.5
  FLOW:
    ESTIMATOR: FlowNet2
    PIXELS: 0
    WEIGHTS: ""
    SCENE_CUTS: false
  FUSE:
    RULE: best
    WEIGHTS: ""
    ARCHITECTURE: flowfuse://R_101_FPN.yaml
    SHORT_SIDE: 768  # 1080p as Detectron2 usually scales it
  DETECTOR:
    INTERVAL: 0.0
    MIN_OBJECTNESS: 0.0
  BACKTRACK:
    SECONDS: 0.0

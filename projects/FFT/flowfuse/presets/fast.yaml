# The default preset, and every setting of the tracker. docs/tracker.md says more.
FFT:
  THREADS: 0  # 0: OMP_NUM_THREADS, or else every core that the process may use
  DEVICE: auto  # or cpu, cuda, cuda:1

  TRACKER: online  # or paper: Algorithm 1 to the letter

  # The paper's three thresholds.
  THRESH_SCORE: 0.5
  THRESH_IOU: 0.4
  THRESH_NMS: 0.62

  FLOW:  # FlowTracker
    ESTIMATOR: DIS  # or FlowNet2, RAFT, none
    ESTIMATOR_WEIGHTS: ""
    PIXELS: 24000  # frames are shrunk to this many for the flow; 0 keeps their size
    DIS_STRIDE: 6  # pixels between DIS's patches of 8: from 1 to 7, and coarser is faster
    BATCH_SIZE: 4  # frame pairs per pass of a learned estimator
    WEIGHTS: flowfuse://flow_tracker  # the head: an exported folder, a checkpoint, or `median` for none
    SCENE_CUTS: true  # end every track at a cut

  FUSE:  # FuseTracker
    # weighted: the detector's and the refiner's opinions, each by how far it can be trusted
    # best: the refiner's alone, as in the paper
    # score: the refiner only scores, and a detection's box is preferred
    # none: no refinement
    RULE: weighted
    WEIGHTS: flowfuse://fuse_tracker  # an exported folder, or a checkpoint
    ARCHITECTURE: ""  # the YAML that builds a checkpoint which train_net.py didn't write
    SHORT_SIDE: 416  # frames are scaled to this, and enlarged two times at most
    INTERVAL: 0.12  # seconds between the frames that the backbone sees under `weighted`; the flow bridges the rest

  DETECTOR:
    MIN_SCORE: 0.0  # detections under it are left out, on the detector's own scale; 0 keeps all
    INTERVAL: 0.19  # seconds between the built-in detector's runs; the flow carries the boxes in between
    MIN_OBJECTNESS: 0.3  # of its RPN's proposals

  MATCH:
    GATE: 12.5  # the dearest match to accept
    APPEARANCE: 24.0  # the weight of colour

  FILTER:  # weighs the flow, each track's velocity and its detections; noise is in box heights and seconds
    ENABLED: true
    ACCELERATION: 0.3
    FLOW_NOISE: 2.0  # times the head's own estimate
    BOX_NOISE: 0.8  # times what is measured on the stream

  BACKTRACK:
    SECONDS: 5.0  # 0: the paper's 3, 10 or 30 frames, by frame rate
    FRAMES: 0  # if set, it replaces SECONDS

  START_EVIDENCE: 2.4  # at which a new track is reported; a box of score 1 gives 3
  COAST_SECONDS: 1.0  # how long a track that nothing confirms is still reported

  OFFLINE:
    ENABLED: false
    LINK_SECONDS: 6.0  # the longest gap to link across
    FILL_SECONDS: 3.0  # the longest gap to interpolate
    SMOOTH_SECONDS: 0.4
    MIN_SECONDS: 0.5  # shorter, unsure tracks are dropped

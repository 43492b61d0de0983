# The default preset, and every setting of the tracker. docs/tracker.md says more.
FFT:
  THREADS: 0  # 0: OMP_NUM_THREADS, or else every core that the process may use
  DEVICE: auto  # or cpu, cuda, cuda:1
  TRACKER: online  # or paper: Algorithm 1 to the letter

  # A box is reported from this score: the Associator's, or under `paper` FuseTracker's.
  THRESH_SCORE: 0.4  # under a half, as a miss costs HOTA more than a false box does
  THRESH_IOU: 0.5  # `paper` only
  THRESH_NMS: 0.5  # `paper` only
  START_SCORE: 0.55  # `online` only: the score at which a track gets its id
  COAST_SECONDS: 0.2  # `online` only: how long, at most, a track that nothing confirms is still reported

  FLOW:  # FlowTracker
    # LK: sparse, with no head. DIS, FlowNet2, RAFT: dense, and read by the head. none: no flow
    # auto: LK, or DIS for a head of your own and under `paper`
    ESTIMATOR: auto
    ESTIMATOR_WEIGHTS: ""
    PIXELS: 24000  # frames are shrunk to this many for a dense flow; 0 keeps their size
    LK_PIXELS: 70000  # and for LK
    DIS_STRIDE: 6  # pixels between DIS's patches of 8: from 1 to 7, and coarser is faster
    BATCH_SIZE: 4  # frame pairs per pass of a learned estimator
    WEIGHTS: flowfuse://flow_tracker  # the head: an exported folder, a checkpoint, or `median` for none
    SCENE_CUTS: true  # end every track at a cut

  FUSE:  # FuseTracker
    # weighted: the Associator weighs its opinion against the detector's
    # best: under `paper`, its opinion replaces the detector's
    # score: under `paper`, it only scores, and a detection's box is preferred
    # none: no refinement
    RULE: weighted
    WEIGHTS: flowfuse://fuse_tracker  # an exported folder, or a checkpoint
    ARCHITECTURE: ""  # the YAML that builds a checkpoint which train_net.py didn't write
    SHORT_SIDE: 416  # frames are scaled to this, and enlarged two times at most
    INTERVAL: 0.12  # seconds between the frames that the backbone sees under `weighted`; the flow bridges the rest

  DETECTOR:  # docs/detectors.md says more
    # builtin, yolox-nano, yolox-tiny, yolox-s, FILE.onnx, or a Hugging Face model's name or folder
    # empty: builtin, or yolox-nano for classes that it doesn't know
    MODEL: ""
    CLASSES: ""  # those to track, as in person;vehicle=car,bus,truck; empty for all
    NAMES: ""  # a text file that names an ONNX model's classes, one to a line
    TILE: 0  # also detect in overlapping squares of this many pixels a side; 0 for none
    MIN_SCORE: 0.0  # detections under it are left out, on the detector's own scale; 0 keeps all that it gives
    DEFAULT_FLOOR: true  # while MIN_SCORE is 0, a YOLO gives boxes from 0.1, and a DETR or a hub model from 0.3
    INTERVAL: 0.19  # seconds after which the detector runs again, unless nothing moves; the flow carries the boxes
    MAX_SHIFT: 0.3  # it runs sooner once the boxes have moved by this many of their sizes; 0 for never
    EVERY: 0  # if set, it runs on every so many frames, in place of those rules
    REFINE: false  # let FuseTracker refine another model's boxes, as it does supplied ones
    MIN_OBJECTNESS: 0.3  # of the built-in detector's proposals

  MATCH:  # the Associator; `online` only
    WEIGHTS: flowfuse://associator  # an exported folder, or a checkpoint
    MIN_PROBABILITY: 0.3  # of a match that is accepted
    APPEARANCE: true  # compare colours
    REID: ""  # an ONNX re-identification model, such as OSNet, whose embeddings are compared too

  BACKTRACK:  # how long a lost track can be found again
    SECONDS: 10.0  # under `paper`, 0 means 3, 10 or 30 frames, by frame rate
    FRAMES: 0  # if set, it replaces SECONDS

  OFFLINE:
    ENABLED: false
    FILL_SECONDS: 3.0  # the longest gap to interpolate
    SMOOTH_SECONDS: 0.4  # how long a detector's error lasts; 0 keeps the online boxes
    MIN_SCORE: 0.7  # a track is kept if a third of its boxes reach this
    MIN_SECONDS: 0.3  # in a shorter track, all must

"""The keys that flowfuse adds to Detectron2's config: how its networks are built and trained."""

from fvcore.common.config import CfgNode


def add_training_config(cfg: CfgNode) -> None:
    node = type(cfg)
    cfg.MODEL.TIMM = node()
    cfg.MODEL.TIMM.NAME = "mobilenetv3_large_100.ra_in1k"
    cfg.MODEL.TIMM.PRETRAINED = False  # download ImageNet weights; only the start of a training needs them

    cfg.MODEL.FUSE_TRACKER = node()
    cfg.MODEL.FUSE_TRACKER.FREEZE_RPN = False  # the paper's stage
    cfg.MODEL.FUSE_TRACKER.JITTERED_PROPOSALS = 0  # extra training proposals per true box, as near as tracked ones

    cfg.MODEL.FLOW_TRACKER = node()
    cfg.MODEL.FLOW_TRACKER.GRID = 16  # the flow around a box is sampled on GRID x GRID points
    cfg.MODEL.FLOW_TRACKER.CONV_DIMS = [24, 48, 64, 64]
    cfg.MODEL.FLOW_TRACKER.PHOTOMETRIC = True  # also show the head how well the flow explains the pixels
    cfg.MODEL.FLOW_TRACKER.UNCERTAINTY = True  # flatten the loss for outliers, and predict each output's spread

    cfg.MODEL.ASSOCIATOR = node()
    cfg.MODEL.ASSOCIATOR.WIDTH = 96  # of the layers that see tracks
    cfg.MODEL.ASSOCIATOR.PAIR_WIDTH = 64  # and of those that see detections and pairs

    cfg.DISTILLATION = node()
    cfg.DISTILLATION.TEACHER = ""  # a YOLOX, by name or ONNX file, whose feature maps FuseTracker learns to imitate
    cfg.DISTILLATION.LOSS_WEIGHT = 4.0

    cfg.INPUT.ROLLOUTS = node()  # the Associator's samples: frames of the tracker's runs through simulated scenes
    cfg.INPUT.ROLLOUTS.STEPS_PER_SCENE = 4  # training steps for each new scene
    cfg.INPUT.ROLLOUTS.MEMORY = 2000  # batches are drawn from so many of the latest scenes, of about 2.5 MB each
    cfg.INPUT.ROLLOUTS.GUIDED_SCENES = 150  # the first ones follow the true matches, ever less often

    cfg.DATASETS.CLASSES = ["person"]  # the categories to learn, by name
    cfg.DATASETS.SHARES = []  # how much of each batch each of DATASETS.TRAIN gives; empty: by its size

    cfg.INPUT.PERSON_CROP = node()  # small crops around people, in place of whole frames
    cfg.INPUT.PERSON_CROP.ENABLED = False
    cfg.INPUT.PERSON_CROP.HEIGHTS = [28, 480]  # of the person in the crop, in pixels
    cfg.INPUT.PERSON_CROP.SIZES = [[256, 320], [480, 288]]  # height and width, for small and for large people
    cfg.INPUT.PERSON_CROP.DISTRACTORS = 0.0  # the share of crops that centre on an object of another class
    cfg.INPUT.PERSON_CROP.LEANING = 0.0  # the share that are sheared, as at the side of a wide lens that looks down
    cfg.INPUT.PERSON_CROP.CROWDED = 0.0  # the share that get more people pasted in, cut out along COCO's outlines

    cfg.INPUT.PAIRS = node()  # FlowTracker's samples
    cfg.INPUT.PAIRS.INTERVALS = [1, 3, 5, 10, 15, 20, 25, 30]
    cfg.INPUT.PAIRS.TEST_INTERVALS = [1, 5, 15]
    cfg.INPUT.PAIRS.BOXES = 12  # per pair: a few objects repeat, and a crowd is sampled; 0 takes each once
    cfg.INPUT.PAIRS.JITTER = 0.15
    cfg.INPUT.PAIRS.JITTER_MIN_IOU = 0.8
    cfg.INPUT.PAIRS.UNDO_JITTER = False  # aim at the true box, as in the paper, and not at the true motion
    cfg.INPUT.PAIRS.FLIP = True  # mirror half the pairs, and play half backwards

    cfg.TEST.TRACKING = True  # also run the tracker on those of DATASETS.TEST that are sequences

    cfg.SOLVER.OPTIMIZER = "SGD"  # or Adam, AdamW, Muon
    cfg.SOLVER.BACKBONE_LR_FACTOR = 1.0
    cfg.SOLVER.EPOCHS = 0  # if set, it replaces MAX_ITER, and STEPS count epochs

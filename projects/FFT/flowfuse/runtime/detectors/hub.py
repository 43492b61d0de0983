"""Any object detector that Hugging Face's transformers loads, by its name on the hub or from a folder."""

import numpy as np

from ...errors import InputError, needs
from ...structures import Detections

MIN_SCORE = 0.3  # the default floor: low enough to leave the tracker weak detections to continue tracks with


class HubDetector:
    """Loads only safetensors weights and runs no code from the model's repository."""

    def __init__(self, name: str, device: str = "auto", threads: int = 1, floor: float | None = None) -> None:
        self._floor = MIN_SCORE if floor is None else floor
        with needs(f"--detector {name}", "pip install torch torchvision timm transformers"):
            import transformers

            from ..torch_device import torch_device

        device = torch_device(device, threads)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
                raise ValueError(f"a {config.model_type} model is not an object detector")
            self.class_names = {int(number): str(label) for number, label in config.id2label.items()}
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            model, loading = transformers.AutoModelForObjectDetection.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # the hub's client, the model's code and safetensors share no base class
            raise InputError(f"--detector {name}: cannot load it: {' '.join(str(error).split())[:300]}") from None
        if missing := sorted(loading["missing_keys"]):
            raise InputError(
                f"--detector {name}: it has no trained weights for {missing[0]}, of {len(missing)} missing"
            )
        self._model = model.to(device).eval()

    def __call__(self, image: np.ndarray) -> Detections:
        """The objects in a BGR uint8 image."""
        import torch

        rgb = np.ascontiguousarray(image[..., ::-1])
        inputs = self._processor(images=rgb, input_data_format="channels_last", return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs.to(self._model.device, self._model.dtype))
        found = self._processor.post_process_object_detection(outputs, self._floor, target_sizes=[image.shape[:2]])[0]
        boxes, scores = (found[key].double().cpu().numpy() for key in ("boxes", "scores"))
        return Detections(boxes, scores, found["labels"].cpu().numpy(), self.class_names)

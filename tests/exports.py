"""Tiny ONNX detectors in each family's layout. Each finds the red box only if it is fed as its family is."""

import numpy as np
import torch

RED = (230, 40, 10)  # as RGB
WIDTH, HEIGHT, CELLS = 96, 64, 126  # of the input, and of its three levels together
CAR = 2


def red_box(box=(120, 60, 200, 110), size=(320, 180)):
    image = np.full((size[1], size[0], 3), 90, np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = RED[::-1]
    return image


class _Finder(torch.nn.Module):
    def __init__(self, family, classes):
        super().__init__()
        self.family, self.classes, red = family, classes, torch.tensor(RED) / 255
        self.red, self.tolerance = red, 0.25
        if family.startswith("yolox"):
            self.red, self.tolerance = 255 * red.flip(0), 64
        if family == "rf-detr":
            self.red = (red - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
            self.tolerance = 0.9

    def forward(self, images, sizes=None):
        mask = ((images[0].float() - self.red[:, None, None]).abs().amax(0) < self.tolerance).float()
        across, down, whole = mask.amax(0), mask.amax(1), torch.tensor([WIDTH, HEIGHT] * 2)
        size = torch.stack([across.sum(), down.sum()]).clamp(min=1)
        centre = torch.stack([(each * (torch.arange(len(each)) + 0.5)).sum() for each in (across, down)]) / size
        score, label = 0.9 * mask.amax()[None], torch.eye(self.classes)[CAR]
        if self.family == "rt-detr":
            corners = torch.cat([centre - size / 2, centre + size / 2]) / whole * sizes[0].repeat(2)
            return torch.tensor([[CAR]]), corners[None, None], score[None]
        if self.family == "rf-detr":
            return (torch.cat([centre, size]) / whole)[None, None], (10 * score * label - 6)[None, None]
        box, count = torch.cat([centre, size]), CELLS * (3 if self.family == "v5" else 1)
        if self.family == "yolox":  # row 110 is column 2 and row 2 of the second level, whose stride is 16
            box = torch.cat([centre / 16 - 2, (size / 16).log()])
        rows = torch.eye(count)[110, :, None] * torch.cat([box, score, label])
        if self.family == "yolox-decoded":
            rows = rows + torch.eye(count)[0, :, None] * 90 * torch.eye(5 + self.classes)[0]
        return rows[None]


def export(path, family="yolox", classes=80, batch=1, dtype=torch.float32):
    inputs = {"images": torch.zeros(batch, 3, HEIGHT, WIDTH, dtype=dtype)}
    if family == "rt-detr":
        inputs["orig_target_sizes"] = torch.ones(1, 2, dtype=torch.int64)
    outputs = {"rt-detr": ["labels", "boxes", "scores"], "rf-detr": ["dets", "labels"]}.get(family, ["output"])
    return save(_Finder(family, classes), inputs, outputs, path)


class YoloxNetwork(torch.nn.Module):
    """Random layers, joined as YOLOX's are: each level's stem feeds one branch for boxes and one for classes."""

    def __init__(self):
        super().__init__()
        self.levels = torch.nn.ModuleList(
            torch.nn.ModuleList(
                [torch.nn.Conv2d(3, 6, stride, stride), *(torch.nn.Conv2d(6, n, 1) for n in (6, 4, 1, 80))]
            )
            for stride in (8, 16, 32)
        )

    def stems(self, images):
        return [torch.nn.functional.silu(stem(images / 255)) for stem, *_ in self.levels]

    def forward(self, images):
        rows = []
        for stem, (_, branch, boxes, objects, classes) in zip(self.stems(images), self.levels, strict=True):
            placed = torch.nn.functional.silu(branch(stem))
            rows.append(torch.cat([boxes(placed), objects(placed).sigmoid(), classes(stem).sigmoid()], 1).flatten(2))
        return torch.cat(rows, 2).permute(0, 2, 1)


def save_image_model(module, path):
    return save(module, {"images": torch.zeros(1, 3, HEIGHT, WIDTH)}, ["output"], path)


def save(module, inputs, outputs, path):
    names = {"input_names": list(inputs), "output_names": outputs}
    torch.onnx.export(module.eval(), tuple(inputs.values()), path, **names, dynamo=False, opset_version=17)
    return path

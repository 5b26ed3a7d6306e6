"""ResNet-18 with ImageNet weights, as an encoder of spectrograms. It needs neither timm nor torchvision."""

from collections import OrderedDict

import numpy as np
import safetensors.torch
import torch
from torch import nn

from ...errors import InputError

WEIGHTS = "timm/resnet18.a1_in1k"
WIDTH = 512


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = (
            nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
            if stride > 1
            else nn.Identity()
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(images)).relu()))
        return (self.downsample(images) + change).relu()


def resnet18(*, pretrained: bool = True) -> nn.Sequential:
    """Maps (batch, 3, height, width) to (batch, 512). The weights, 47 MB, are downloaded once and cached."""
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        act1=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (inputs, outputs) in enumerate(((64, 64), (64, 128), (128, 256), (256, WIDTH)), 1):
        layers[f"layer{number}"] = nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs))
    network = nn.Sequential(layers | OrderedDict(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten()))
    if pretrained:
        weights = safetensors.torch.load_file(_download())
        network.load_state_dict({name: value for name, value in weights.items() if not name.startswith("fc.")})
    return network.eval()


def _download() -> str:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise InputError("the pretrained ResNet-18 needs huggingface_hub: install the extra [pretrained]") from None
    try:
        return hf_hub_download(WEIGHTS, "model.safetensors")
    except OSError as error:
        raise InputError(f"cannot fetch the weights {WEIGHTS}: {error}") from error


class CropEncoder(nn.Module):
    """Runs `network` on (batch, crops, ...): one random crop of each in training, else the mean of all."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        if self.training:
            return self.network(crops[torch.arange(len(crops)), torch.randint(crops.shape[1], (len(crops),))])
        return self.network(crops.flatten(0, 1)).unflatten(0, crops.shape[:2]).mean(dim=1)


class _AsImage(nn.Module):
    def forward(self, spectrograms: torch.Tensor) -> torch.Tensor:
        return spectrograms[:, None].expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


def spectrogram_encoder(width: int = 32, *, pretrained: bool = True) -> nn.Module:
    """The paper's encoder, to be fine-tuned whole: `spectrogram_crops` to (batch, width)."""
    return CropEncoder(nn.Sequential(_AsImage(), resnet18(pretrained=pretrained), nn.Linear(WIDTH, width)))


def frozen_features(crops: np.ndarray, network: nn.Module) -> np.ndarray:
    """(n, crops, 512) from `spectrogram_crops` (n, crops, 50, 250): computed once, then used by many runs."""
    images = torch.as_tensor(crops).flatten(0, 1)
    with torch.no_grad():
        features = torch.cat([network(_AsImage()(batch)) for batch in images.split(16)])
    return features.unflatten(0, crops.shape[:2]).numpy()


def frozen_encoder(width: int = 32) -> nn.Module:
    """What is left to train over `frozen_features`."""
    layers = nn.BatchNorm1d(WIDTH), nn.Dropout(0.2), nn.Linear(WIDTH, 128), nn.ReLU(), nn.Linear(128, width)
    return CropEncoder(nn.Sequential(*layers))

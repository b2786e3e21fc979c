"""The presets of `train`. They differ in values alone."""

from dataclasses import replace
from typing import Literal

from sphere_normals.models.config import ColorNetworkConfig, NetworkConfig
from sphere_normals.synthetic.config import RenderConfig
from sphere_normals.training.config import TrainConfig

_VGG16 = "timm/vgg16.tv_in1k"
_PBRS = TrainConfig(ColorNetworkConfig(), RenderConfig("full", 320, 240), crop=0, decay_steps=0, weight_decay=0)


def _small(task: Literal["normals", "segmentation", "boundaries"]) -> TrainConfig:
    network = ColorNetworkConfig(task, (16, 32, 48, 64, 96), (1, 2, 2, 2, 2), 128, 3, working_pixels=128 * 96)
    rooms = RenderConfig("full", 128, 96, samples=8, views=16)
    return TrainConfig(network, rooms, steps=3000, decay_steps=2000, learning_rate=3e-3, crop=0, rooms=1000)


PRESETS = {
    "fast": ("The bundled network that has no pretrained part.", TrainConfig()),
    "sharp": (
        "The bundled decoders on frozen DINOv2-small.",
        TrainConfig(NetworkConfig(semantic_widths=(16, 48, 96, 192), overview_width=144), learning_rate=1e-3),
    ),
    "smoke": (
        "A tiny network for a few steps, to try the machinery.",
        TrainConfig(
            NetworkConfig(widths=(8, 8, 16), color_widths=(4, 8, 8), depth_widths=(4, 8, 8), blocks=(1, 1, 1)),
            RenderConfig("directional", 64, 48, views=1),
            steps=20,
            decay_steps=0,
            learning_rate=5e-3,
            warmup_steps=2,
            crop=32,
            rooms=16,
            save_every=10,
            validation_examples=8,
        ),
    ),
    "paper": (
        "The CGSA paper's network as we reconstruct it: fixed-frame angles and the wrap-aware loss, at 320x256.",
        TrainConfig(
            NetworkConfig(
                widths=(64, 128, 256, 256, 256),
                color_widths=(64, 128, 256, 256, 256),
                depth_widths=(32, 64, 128, 128, 128),
                blocks=(1, 1, 1, 1, 2),
                working_pixels=320 * 256,
                head="fixed-angles",
                refine=False,
            ),
            RenderConfig("training", 320, 256, views=4),
            steps=200_000,
            decay_steps=60_000,
            learning_rate=5e-4,
            warmup_steps=500,
            normal_loss="paper",
            batch_size=16,
            crop=0,
            save_every=2000,
        ),
    ),
    "unet": (
        "PBRS's U-Net for normals from colour. Fine-tune it at a rate of 1e-4.",
        replace(
            _PBRS, network=ColorNetworkConfig(normalise=True), optimizer="rmsprop", learning_rate=1e-3, steps=200_000
        ),
    ),
    "segmentation": (
        "PBRS's dilated VGG for NYUv2's 40 classes, from ImageNet weights.",
        replace(
            _PBRS,
            network=ColorNetworkConfig("segmentation", working_pixels=640 * 480),
            render=RenderConfig(),
            optimizer="sgd",
            learning_rate=1e-3,
            weight_decay=5e-4,
            steps=60_000,
            imagenet=_VGG16,
        ),
    ),
    "hed": (
        "HED for object boundaries, from ImageNet weights, with the supplement's recipe for pictures of NYUv2's size.",
        replace(
            _PBRS,
            network=ColorNetworkConfig("boundaries", working_pixels=640 * 480),
            render=RenderConfig(),
            optimizer="sgd",
            learning_rate=2e-7,
            warmup_steps=0,
            drop_every=10_000,
            weight_decay=2e-4,
            steps=30_000,
            imagenet=_VGG16,
        ),
    ),
    "unet-small": ("The U-Net for two cores.", _small("normals")),
    "segmentation-small": ("The dilated VGG for two cores.", _small("segmentation")),
    "hed-small": ("HED for two cores.", _small("boundaries")),
}

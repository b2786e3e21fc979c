"""Writing a split's records straight to their shards.

TFDS's own writer shuffles first: it holds a gigabyte of records in memory, and needs TensorFlow for any more.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds
from tensorflow_datasets.core import example_serializer, file_adapters

from sphere_normals.errors import one_line

SHARD_RECORDS = 1024


def _write_shard(path: Any, records: Iterator[tuple[str, bytes]]) -> None:
    try:
        file_adapters.ArrayRecordFileAdapter.write_examples(path, records)
    except RuntimeError as error:  # As which ArrayRecord tells of a full disk.
        raise OSError(f"the data set cannot be written: {one_line(error)}") from error


def write_split(builder: Any, split: str, examples: Iterator[tuple[str, dict[str, Any]]]) -> tfds.core.SplitInfo:
    features = builder.info.features
    lengths = list[int]()
    serializer = example_serializer.ExampleSerializer(features.get_serialized_info())

    def serialised(some: Iterator[tuple[str, dict[str, Any]]]) -> Iterator[tuple[str, bytes]]:
        lengths.append(0)
        for key, example in some:
            lengths[-1] += 1
            yield key, serializer.serialize_example(features.encode_example(example))

    unnamed: list[Any] = []  # A shard's name tells how many there are.
    for first in examples:
        unnamed.append(builder.data_path / f"{split}.{len(unnamed)}")
        shard = itertools.chain([first], itertools.islice(examples, SHARD_RECORDS - 1))
        _write_shard(unnamed[-1], serialised(shard))

    template = tfds.core.ShardedFileTemplate(
        data_dir=builder.data_path, dataset_name=builder.name, split=split, filetype_suffix="array_record"
    )
    size = sum(path.stat().length for path in unnamed)
    for path, name in zip(unnamed, template.sharded_filepaths(len(unnamed)), strict=True):
        path.rename(name)
    return tfds.core.SplitInfo(name=split, shard_lengths=lengths, num_bytes=size, filename_template=template)

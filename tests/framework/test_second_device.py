"""Finds a tensor left on the wrong device without a GPU, by holding `cpu:1` to the rules of one."""

import weakref
from pathlib import Path

import pytest
import torch
from lightning import Trainer
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from lab.callbacks import Projector, Samples
from lab.models.char2vec.data import Char2VecData
from lab.models.char2vec.module import Char2Vec
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.module import Emoji2Vec
from lab.models.script_lstm import metrics
from lab.models.script_lstm.data import ScriptLSTMData
from lab.models.script_lstm.module import ScriptLSTM

DEVICE = torch.device("cpu", 1)
# These take tensors from both sides on a GPU too. Packed sequences keep their sizes on the host.
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_pack_padded_sequence", "gru", "backward"}


class SecondDevice(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.storages = weakref.WeakSet()

    def holds(self, tensor):
        return tensor.layout == torch.strided and tensor.untyped_storage() in self.storages

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        given = tree_leaves((args, kwargs))
        tensors = [each for each in given if isinstance(each, torch.Tensor)]
        there = [self.holds(each) for each in tensors]
        if name == "__get__" and function.__self__ is torch.Tensor.device and there[0]:
            return DEVICE
        named = [
            torch.device(each) for each in given if isinstance(each, torch.device | str) and str(each).startswith("cpu")
        ]
        if name == "cpu" or (name == "to" and (named or tensors[1:])):
            goal = name == "to" and (named[0] == DEVICE if named else there[1])
            result = function(*args, **kwargs)
            result = result.clone() if goal != there[0] else args[0] if result.dtype == args[0].dtype else result
            return self.mark(result) if goal else result
        assert not (name in ("numpy", "__array__") and there[0]), "NumPy cannot read a tensor on the device"
        on_host = [tensor for tensor, is_there in zip(tensors, there, strict=True) if not is_there and tensor.ndim]
        if name in ("__getitem__", "__setitem__") and there[0]:  # the host may supply indices
            on_host = [tensor for tensor in on_host if tensor.is_floating_point()]
        assert name in MAY_MIX or not (on_host and any(there)), f"{name} got tensors on two devices"
        result = function(*args, **kwargs)
        if (named[0] == DEVICE if named else any(there)) and name != "copy_":
            self.mark(result[0] if name == "_pack_padded_sequence" else result)
        return result

    def mark(self, result):
        for each in tree_leaves(result):
            if isinstance(each, torch.Tensor) and each.layout == torch.strided:
                self.storages.add(each.untyped_storage())
        return result


@pytest.mark.parametrize("mistake", [lambda there: there + torch.ones(2), lambda there: there.numpy()])
def test_the_stand_in_notices(mistake):
    with SecondDevice():
        there = torch.ones(2).to(DEVICE)
        assert (there + torch.ones(2, device=there.device)).cpu().numpy().tolist() == [2, 2]
        with pytest.raises(AssertionError):
            mistake(there)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Char2Vec, {}),
        (Emoji2Vec, {}),
        (Emoji2Vec, {"encoder": "sum", "scorer": "dot"}),
        (Emoji2Vec, {"encoder": "bigru", "scorer": "dense", "start": "random"}),
        (ScriptLSTM, {"hidden_dim": 8, "context_span": 4}),
        (ScriptLSTM, {"hidden_dim": 8, "cell": "gru", "layers": 2, "tied": False, "optimizer": "adamw"}),
    ],
)
def test_every_tensor_is_where_it_is_used(kind, settings, short_text, descriptions):
    Path("words.txt").write_text("dog 1 0 2\ncat 0 1 1\nred 1 1 0\nold 2 1 1\n")
    data = {
        Char2Vec: Char2VecData(path=short_text),
        Emoji2Vec: Emoji2VecData(path=descriptions, word_vectors="words.txt" if settings else None),
        ScriptLSTM: ScriptLSTMData(path=short_text),
    }[kind]
    module = kind(encoding_dim=3, **settings)
    module.prepare(data)
    limits = {"max_epochs": 2, "limit_train_batches": 1.0 if kind is Char2Vec else 2, "enable_progress_bar": False}
    trainer = Trainer(
        accelerator="cpu", strategy=SingleDeviceStrategy(DEVICE), callbacks=[Projector(), Samples()], **limits
    )
    with SecondDevice() as device:
        trainer.fit(module, data)
        assert "test/loss" in trainer.test(module, data, verbose=False)[0]
        assert len(device.storages) > 0
        if kind is ScriptLSTM:  # as `lab evaluate` measures a file
            net, tokens = module.net.to(DEVICE).eval(), module.vocabulary["tokens"]
            assert metrics.of_text(data.ids["test"], net, tokens, module.cache_size)["perplexity"] > 1

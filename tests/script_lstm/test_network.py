"""The parts of training whose loss a perplexity alone would hardly show."""

import numpy as np
import pytest
import torch
from lightning import Callback, Trainer

from lab.models.script_lstm.data import ScriptLSTMData
from lab.models.script_lstm.module import ScriptLSTM
from lab.models.script_lstm.net import LanguageModel
from lab.models.script_lstm.neural_cache import SHARPNESS, TOO_FRESH, NeuralCache


class Watcher(Callback):
    """Notes, for each training step, what the LSTM got and gave, its input matrix, and what the softmax got."""

    def on_train_start(self, trainer, module):
        self.inputs, self.states, self.afters, self.features, self.matrices = [], [], [], [], []
        module.net.rnn.register_forward_hook(self._note)
        module.net.softmax.register_forward_pre_hook(lambda _, given: self.features.append(given[0].detach()))

    def _note(self, rnn, given, result):
        self.inputs.append(given[0].detach())
        self.states.append(given[1])
        self.afters.append(result)
        self.matrices.append(rnn.weight_ih_l0.detach().clone())


def watch(text, steps, **settings):
    module, watcher = ScriptLSTM(encoding_dim=16, hidden_dim=32, **settings), Watcher()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(max_steps=steps, limit_train_batches=3, limit_val_batches=0, callbacks=[watcher], **quiet)
    trainer.fit(module, ScriptLSTMData(path=str(text)))
    return module, watcher


def test_the_hidden_state_is_carried_from_batch_to_batch_within_an_epoch(short_text):
    _, seen = watch(short_text, 4)
    assert seen.states[0] is seen.states[3] is None
    for step in (1, 2):
        assert torch.equal(torch.stack(seen.states[step]), torch.stack(seen.afters[step - 1][1]))


def test_the_prediction_does_not_depend_on_where_batches_end():
    net = LanguageModel(torch.arange(9.0, 0, -1), 4, 8, 2, "lstm", 0, tied=True, adaptive=True, context_span=20)
    ids = torch.randint(9, (13, 3))

    def read(start, end, state=None):
        return net(ids[start:end], ids[start + 1 : end + 1], net.softmax.count(ids[start + 1 : end + 1]), state)

    assert torch.allclose(read(5, 12, read(0, 5)[2])[0], read(0, 12)[0][5:], atol=1e-5)
    assert not torch.allclose(read(5, 12)[0], read(0, 12)[0][5:], atol=1e-2)


def test_dropout_acts_on_inputs_and_outputs_in_training_only(short_text):
    module, seen = watch(short_text, 1, dropout=0.5, tied=False)
    assert (seen.inputs[0] == 0).float().mean() == pytest.approx(0.5, abs=0.03)
    kept = seen.features[0] != 0
    assert kept.float().mean() == pytest.approx(0.75, abs=0.03)
    assert torch.allclose(seen.features[0][kept], seen.afters[0][0].flatten(0, 1)[kept] / 0.75)
    ids = torch.arange(40).view(10, 4)
    module.eval().net(ids, ids, module.net.softmax.count(ids), None)
    assert seen.inputs[-1].all() and seen.features[-1].all()


@pytest.mark.parametrize(("optimizer", "orthogonal"), [("whitened", True), ("adamw", False)])
def test_a_matrix_steps_equally_far_in_every_direction(short_text, optimizer, orthogonal):
    _, seen = watch(short_text, 2, optimizer=optimizer, weight_decay=0.0, dropout=0.0)
    lengths = torch.linalg.svdvals(seen.matrices[1] - seen.matrices[0])
    assert (lengths.max() / lengths.min() < 4) == orthogonal, lengths


@pytest.mark.parametrize(("xp", "steps"), [(np, 1), (torch, 7)])
def test_the_neural_cache_votes_by_its_formula_when_its_ring_has_wrapped(xp, steps):
    rng, size = np.random.default_rng(0), 10
    states, words = rng.normal(size=(35, 4)).astype(np.float32), rng.integers(3, size=35)
    cache = NeuralCache(size, xp.asarray(states[None, :steps]), xp)
    for start in range(0, 35, steps):
        votes = cache.vote(xp.asarray(states[None, start : start + steps]))[0, -1]
        cache.remember(xp.asarray(words[None, start : start + steps]))
    unit, ages = states / np.linalg.norm(states, axis=1, keepdims=True), np.arange(TOO_FRESH + 1, size + 1)
    expected = np.exp(SHARPNESS * (unit[-1 - ages] @ unit[-1] - 1)) * (20 + ages) ** -0.8
    found = np.bincount(np.asarray(cache.words[0, 0]).astype(int), np.asarray(votes), 3)
    assert found == pytest.approx(np.bincount(words[-1 - ages], expected, 3), rel=1e-4)

"""A tiny run of each model and recipe, against its stored curve of validation losses.

The tolerance allows for another processor's rounding. After a deliberate change, the failure prints the new curve.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import lab

CURVES = json.loads((Path(__file__).parent / "stored" / "loss-curves.json").read_text())
SCRIPT = ["model.encoding_dim=16", "model.hidden_dim=32", "data.batch_size=8", "data.sequence_length=8"]
SCRIPT += ["data.format=raw"]
WORD_VECTORS = ["data.word_vectors=words.txt", "data.batch_size=16", "model.lr=0.01", "data.sort_rows=false"]
RECIPES = {
    "char2vec": ["model=char2vec"],
    "char_classes": ["experiment=char_classes"],
    "emoji2vec": ["model=emoji2vec", "data.batch_size=16", "data.sort_rows=false", "model.balanced=false"],
    "emoji_sum": ["experiment=emoji_sum", *WORD_VECTORS],
    "emoji_bigru": ["experiment=emoji_bigru", "model.encoding_dim=8", *WORD_VECTORS],
    "script_lstm": ["model=script_lstm", *SCRIPT],
    "script_context": ["model=script_lstm", "model.context_span=60", *SCRIPT],
    "script_classic": ["experiment=script_classic", *SCRIPT],
    "script_best": ["experiment=script_best", *SCRIPT],
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_loss_curve_holds(recipe, short_text, descriptions):
    words = sorted({word for word in descriptions.read_text(encoding="utf-8").split() if word.isascii()})
    rows = np.random.default_rng(0).normal(size=(len(words), 12))
    np.savetxt("words.txt", np.column_stack([words, rows]), "%s")
    corpus = descriptions if "emoji" in recipe else short_text
    settings = [f"data.path={corpus}", "trainer=cpu", "trainer.precision=32-true", "trainer.max_epochs=3"]
    run = lab.train([*RECIPES[recipe], *settings])
    curve = [point["val/loss"] for point in lab.load(run.folder / "checkpoints/last.ckpt").progress["history"]]
    # The sentence encoder computes in eight bits, which processors round more differently.
    assert curve == pytest.approx(CURVES[recipe], rel=0.03 if recipe == "emoji2vec" else 0.002), curve

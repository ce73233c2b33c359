"""How the demo's text reads, beside passages of its corpus. It needs `pip install transformers`.

    python -m benchmarks.scenes [RUN] [--prime MARGIT:] [--first-seed 0]

Judged is the perplexity of distilgpt2 over all tokens of 30 samples of up to 100 words. Distinct is the share of
different word pairs among all pairs. Dull text pleases the judge, so read the two together. Copied is the share of
eight-word runs that the corpus has too.
"""

import argparse
import math
import re
import tempfile
from collections.abc import Iterable

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import lab
from lab.core import bundled

JUDGE = "distilbert/distilgpt2"
SAMPLES, WORDS = 30, 100


def ngrams(texts: Iterable[str], size: int) -> list[tuple[str, ...]]:
    """In lower case and without punctuation."""
    split = (re.findall(r"\w+(?:'\w+)*", text.lower()) for text in texts)
    return [tuple(words[start : start + size]) for words in split for start in range(len(words) - size + 1)]


@torch.inference_mode()
def judged(texts: list[str]) -> float:
    tokenizer = AutoTokenizer.from_pretrained(JUDGE)
    judge = AutoModelForCausalLM.from_pretrained(JUDGE, use_kernels=False)  # which would need another package
    encoded = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
    total = sum(judge(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in encoded)
    return math.exp(total / sum(ids.shape[1] - 1 for ids in encoded))


def show(what: str, texts: list[str], corpus: str) -> None:
    pairs, runs, known = ngrams(texts, 2), ngrams(texts, 8), set(ngrams([corpus], 8))
    distinct, copied = len(set(pairs)) / len(pairs), sum(run in known for run in runs) / len(runs)
    print(f"{what:<10} judged {judged(texts):.1f}, distinct {distinct:.3f}, copied {copied:.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", nargs="?", help="a run on the default dataset; without it, one is trained")
    parser.add_argument("--prime", default="MARGIT:")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run = lab.load(arguments.run) if arguments.run else lab.train(["model=script_lstm", f"hydra.run.dir={folder}"])
        samples = [run.generate(arguments.prime, WORDS, seed=arguments.first_seed + n) for n in range(SAMPLES)]
    corpus = "".join(file.read_text(encoding="utf-8") for file in bundled.SITCOM)
    show("generated", samples, corpus)
    starts = [match.start() for match in re.finditer(f"^{re.escape(arguments.prime)}", corpus, re.MULTILINE)]
    spread = starts[:: len(starts) // SAMPLES][:SAMPLES]
    show("corpus", ["".join(re.findall(r"\s*\S+", corpus[at : at + 2000])[: WORDS + 1]) for at in spread], corpus)


if __name__ == "__main__":
    main()

"""Write a reasoner's folder."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.corpora.example import Example, Split
from sarcasm_export.draft import Draft, drafting
from sarcasm_export.fitting import fusion, probe
from sarcasm_export.progress import say
from sarcasm_export.reasoner import decoder, gradient, prompt
from sarcasm_runtime.bundle.manifest import Bundle
from sarcasm_runtime.errors import BundleError
from sarcasm_runtime.execution import sessions
from sarcasm_runtime.execution.devices import default_threads
from sarcasm_runtime.judging.engine import Engine
from sarcasm_runtime.judging.parts import Parts
from sarcasm_runtime.reasoner.decoder import Decoder, empty_cache
from sarcasm_runtime.reasoner.reasoner import Reasoner

NEW_TOKENS = 120
_DEVELOPMENT = ("written", "tweeteval", "isarcasm")
_TRAINING = (*_DEVELOPMENT, "airline-tweets", "sarc", "bamman-smith", "goemotions")
_CHECKED_TOKENS = 24
_LEAST_CORRELATION = 0.8


class Counts(NamedTuple):
    """How many texts to fit on."""

    written: int  # development texts, for the written score's gain
    probe: int  # training texts; a quarter as many development texts then set its gain


def build(
    name: str, output: Path, bits: int, seconds: float, counts: Counts, bundle: Bundle, library: Library
) -> None:
    parts = Parts(bundle)
    neural = Engine(parts, "neural")
    with drafting(output, "reasoner", bundle.language) as draft:
        corpora = _load(draft, library, _DEVELOPMENT, "dev")
        say(f"{name}: {bits} bits")
        _add_decoder(draft, name, bits, seconds)
        say("the classifier's gradient")
        gradient.add_gradient(draft, parts, [item.text for item in corpora[0][:16]])
        draft.write_manifest()
        reasoner = Reasoner(Bundle.open(draft.folder), parts.threads)
        if counts.probe:
            training = _load(draft, library, _TRAINING, "train")
            say("the probe")
            reasoner.probe = probe.fit(reasoner, training, counts.probe, bundle.normaliser_version)
            draft.add_arrays("probe", asdict(reasoner.probe))
            say("the probe's gain")
            reasoner.fusion = fusion.with_probe(reasoner, neural, corpora, math.ceil(counts.probe / 4))
        say("the written score's gain")
        fitted, report = fusion.fit(reasoner, neural, corpora, counts.written)
        draft.parts["reasoner"] |= {"fusion": asdict(fitted), "development": report}
    parts.close()
    shown = {"gain": round(fitted.gain, 2), "probe_gain": round(fitted.probe_gain, 2), **report}
    say(f"  {', '.join(f'{key} {value}' for key, value in shown.items())}")
    say(f"wrote {output}; use it with --strategy fusion --reasoner")


def _load(draft: Draft, library: Library, names: Sequence[str], split: Split) -> list[list[Example]]:
    """Those of the corpora that the data folder has. The draft credits them."""
    present = [name for name in names if (library.data / library.corpora[name].folder).exists()]
    say(f"{split} text of {', '.join(present)}")
    for name in present:
        draft.credit(name, library.corpora[name].credit, library.corpora[name].licence)
    return [library.load(name, split) for name in present]


def _add_decoder(draft: Draft, name: str, bits: int, seconds: float) -> None:
    model, tokenizer = decoder.open_decoder(name)
    chat, folder = prompt.build(model, tokenizer), draft.folder
    files = decoder.write(model, bits, folder)
    session = sessions.cpu_session(folder / files[0], default_threads())
    bare = Decoder(session, empty_cache(*decoder.cache_shape(model)), chat.stops)
    correlation = _correlation(model, bare, chat.opening[:_CHECKED_TOKENS])
    say("the prompt's cache")
    bare.read(turn := bare.begin(), chat.opening)
    np.savez(folder / "reasoner.prompt.npz", *(array.astype(np.float16) for array in turn.cache))
    (folder / "reasoner.tokenizer.json").write_text(prompt.plain_tokenizer(tokenizer), encoding="utf-8")
    draft.add(
        "reasoner",
        [*files, "reasoner.prompt.npz", "reasoner.tokenizer.json"],
        model=Path(name).name,
        bits=bits,
        seconds=seconds,
        new_tokens=NEW_TOKENS,
        answer=chat.answer,
        insist=chat.insist,
        stops=chat.stops,
        fusion=asdict(fusion.UNFITTED),
        parity={"correlation": correlation},
    )


@torch.no_grad()
def _correlation(model: Any, exported: Decoder, ids: list[int]) -> float:
    """Of the two models' logits, a token at a time, so that the cache is checked too."""
    turn = exported.begin()
    pairs = zip(ids, model(torch.tensor([ids])).logits[0].float().numpy(), strict=True)
    found = float(np.mean([np.corrcoef(exported.read(turn, [token]), row)[0, 1] for token, row in pairs]))
    say(f"  logits: ONNX correlates {found:.3f} with PyTorch")
    if not found >= _LEAST_CORRELATION:
        raise BundleError(f"the ONNX model's logits correlate only {found:.2f} with PyTorch's; try --bits 8")
    return round(found, 4)

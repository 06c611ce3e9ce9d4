"""Write a reasoner's folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sarcasm_export.corpora.catalogue import Library
from sarcasm_export.draft import Draft, drafting
from sarcasm_export.fitting import fusion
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
_DEVELOPMENT = ("written", "tweeteval", "isarcasm")  # those that the data folder has
_CHECKED_TOKENS = 24
_LEAST_CORRELATION = 0.8


def build(
    name: str, output: Path, bits: int, seconds: float, count: int, bundle: Bundle, library: Library
) -> None:
    parts = Parts(bundle)
    neural = Engine(parts, "neural")
    present = [key for key in _DEVELOPMENT if (library.data / library.corpora[key].folder).exists()]
    corpora = [library.load(key, "dev") for key in present]
    with drafting(output, "reasoner", bundle.language) as draft:
        say(f"{name}: {bits} bits")
        _add_decoder(draft, name, bits, seconds)
        say("the classifier's gradient")
        gradient.add_gradient(draft, parts, [item.text for item in corpora[0][:16]])
        say(f"fitting on development text of {', '.join(present)}")
        for key in present:
            draft.credit(key, library.corpora[key].credit, library.corpora[key].licence)
        draft.write_manifest()
        fitted, report = fusion.fit(
            Reasoner(Bundle.open(draft.folder), parts.threads), neural, corpora, count
        )
        draft.parts["reasoner"] |= {"fusion": asdict(fitted), "development": report}
    parts.close()
    say(f"  gain {fitted.gain:.2f}; {', '.join(f'{key} {value}' for key, value in report.items())}")
    say(f"wrote {output}; use it with --strategy fusion --reasoner")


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

"""Whisper on this machine, with an n-best list. It needs the `speech` extra."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from transformers import GenerationConfig, GenerationMixin

from codriver.errors import BadInput

BEAMS = 5
# A gate, not a weight: the model gives clear single words up to 0.55, and hiss 0.77 or more.
NO_SPEECH = 0.7
TOKENS_A_SECOND, LEAST_TOKENS = 6, 12  # Faster than people speak. It stops a model that loops.


class Whisper:
    def __init__(self, name: str) -> None:
        torch.set_num_threads(1)
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._processor: Any = transformers.WhisperProcessor.from_pretrained(name)
            self._model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32
            )
            config: Any = self._model.generation_config
            self._prompt = [config.decoder_start_token_id, config.no_timestamps_token_id]
            if config.is_multilingual:
                self._prompt[1:1] = config.lang_to_id["<|en|>"], config.task_to_id["transcribe"]
        except (OSError, ValueError, AttributeError) as error:
            cause = str(error).partition("\n")[0]
            raise BadInput(f"--whisper-model: cannot load '{name}': {cause}") from error
        self._no_speech = config.no_timestamps_token_id - 1
        self._model.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
            num_beams=BEAMS,
            num_return_sequences=BEAMS,
            length_penalty=0.0,  # So that a beam's score is its log probability.
            output_scores=True,
            return_dict_in_generate=True,
            decoder_start_token_id=config.decoder_start_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
            suppress_tokens=config.suppress_tokens,
            begin_suppress_tokens=config.begin_suppress_tokens,
        )

    @torch.inference_mode()
    def transcribe(self, samples: NDArray[np.float32]) -> list[tuple[str, float]]:
        """From mono at 16 kHz. Each score is a text's share of the beams' probability."""
        rate = self._processor.feature_extractor.sampling_rate
        features = self._processor(samples, sampling_rate=rate, return_tensors="pt").input_features
        heard, prompt = self._model.get_encoder()(features), torch.tensor([self._prompt])
        opening = self._model(encoder_outputs=heard, decoder_input_ids=prompt[:, :1]).logits[0, 0]
        if opening.softmax(0)[self._no_speech] > NO_SPEECH:
            return []
        # Whisper's own `generate` is made for long recordings, and keeps only the best beam.
        beams: Any = GenerationMixin.generate(
            self._model,
            encoder_outputs=heard,
            decoder_input_ids=prompt,
            max_new_tokens=LEAST_TOKENS + TOKENS_A_SECOND * len(samples) // rate,
        )
        texts = self._processor.batch_decode(
            beams.sequences, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        scores: dict[str, float] = defaultdict(float)
        for text, share in zip(texts, beams.sequences_scores.softmax(0).tolist(), strict=True):
            scores[text.strip()] += share
        return sorted(scores.items(), key=lambda pair: -pair[1])

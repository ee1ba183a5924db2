"""The embedding model: words to tokens, and tokens to vectors."""

import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from memtui.errors import MemtuiError
from memtui.search.folding import is_unspaced
from memtui.search.language_detection import is_foreign
from memtui.search.model_files import ModelFiles
from memtui.search.word_forms import STOP_WORDS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = np.ndarray

Tokens = tuple[int, ...]
Reader = Callable[[str], list[str]]
_WORD = re.compile(r"[^\W_]{1,60}|[.,?'’:]")  # Markdown's signs cost time and say nothing
PROBES = ("because", "porque", "потому")  # a model has a token for such a word only if it has learned the language


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def is_topical(word: str) -> bool:
    return word.isalnum() and word.lower() not in STOP_WORDS


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Array = vectors / np.maximum(lengths, 1e-9)
    return scaled


class Encoder:
    """Safe to share between threads. Each run takes one core and leaves Python's lock free."""

    def __init__(self, files: ModelFiles) -> None:
        self.tokens = lru_cache(maxsize=50_000)(self._tokens)
        self.remembered = lru_cache(maxsize=100)(self.in_context)  # typing meets the same passages again
        self._alone: dict[int, Array] = {}
        try:
            with ThreadPoolExecutor(1) as pool:
                tokenizer = pool.submit(_tokenizer, files.tokenizer)
                self._session = open_session(files.network)
                self._tokenizer = tokenizer.result()
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._first, self._last = self._tokenizer.encode("").ids
            self._unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
            self._space = self._tokenizer.token_to_id("▁")  # SentencePiece's, which may stand alone before a word
            _, self.dimensions = self.in_context(()).shape
        except Exception as error:  # neither library has a base class for its errors
            raise MemtuiError(f"Cannot use the embedding model {files.network}: {error}") from None

    def _tokens(self, word: str) -> Tokens:
        return tuple(self._tokenizer.encode(word, add_special_tokens=False).ids)

    def tokens_of(self, words: Iterable[str]) -> Tokens:
        return tuple(chain.from_iterable(map(self.tokens, words)))

    def knows(self, word: str) -> bool:
        """A word that falls apart into letters is a typo, or of a language that the model has not learned."""
        tokens = [token for token in self.tokens(word) if token != self._space]
        letters = 1.1 if is_unspaced(word[0]) else 2 if len(tokens) == 1 else 2.3
        return bool(tokens) and self._unknown.isdisjoint(tokens) and len(word) >= letters * len(tokens)

    @cached_property
    def knows_only_english(self) -> bool:
        whole = [word for word in PROBES if self._is_whole(word)]
        return whole == [PROBES[0]]

    def reader(self, sample: str) -> Reader:
        """Return the function that picks the words to embed from a text in the language of `sample`.

        To a model that knows only English, any two texts in another language are alike, whatever their topics.
        It is therefore given only the English words in them."""
        if not (self.knows_only_english and is_foreign(sample)):
            return words_of
        return lambda text: [
            word for word in words_of(text) if len(word) > 3 and word.isascii() and self._is_whole(word)
        ]

    def question(self, text: str) -> list[str]:
        """Return the first words of a query or a prompt, or none if the model can make nothing of it."""
        words = words_of(text)[:100]
        if self.knows_only_english and is_foreign(text):
            return []
        return words if any(is_topical(word) and not word.isdigit() and self.knows(word) for word in words) else []

    def _is_whole(self, word: str) -> bool:
        return self.knows(word) and len(set(self.tokens(word)) - {self._space}) == 1

    def in_context(self, tokens: Tokens) -> Array:
        """A vector for each token, and for the two marks around them. Their mean stands for the text."""
        vectors: Array = self._run([tokens])[0]
        return vectors

    def out_of_context(self, texts: list[Tokens]) -> Array:
        """A vector for each text, from what its tokens mean alone: rougher, and a hundred times faster."""
        new = sorted(set(chain.from_iterable(texts)).difference(self._alone))
        for start in range(0, len(new), 64):
            batch = new[start : start + 64]
            vectors = unit(self._run([(token,) for token in batch]).mean(1) - self._common)
            self._alone.update(zip(batch, vectors.astype(np.float16), strict=True))
        return unit(np.array([np.array([self._alone[token] for token in text], np.float32).sum(0) for text in texts]))

    @cached_property
    def _common(self) -> Array:
        """What all lone tokens share, and so tells nothing."""
        sample = np.linspace(0, self._tokenizer.get_vocab_size() - 1, 34, dtype=int)[2:]
        common: Array = self._run([(token,) for token in sample]).mean((0, 1))
        return common

    def _run(self, texts: list[Tokens]) -> Array:
        ids = np.array([(self._first, *tokens, self._last) for tokens in texts], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors: Array = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        return vectors


def _tokenizer(path: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def open_session(network: str | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

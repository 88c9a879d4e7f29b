"""What a model's own files say of its shape and of how to use it."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from pydantic import BaseModel, RootModel, ValidationError

from dreamstore.adapters.onnx.source import CONFIG, ModelSource, UnusableModel, require

Pooling: TypeAlias = Literal["mean", "cls", "max"]
_File = TypeVar("_File", bound=BaseModel)

# For a model that states none. Longer windows cost more, and small models were seldom trained on them.
_DEFAULT_WINDOW = 256
# These were trained with prefixes that only their model cards state.
_E5 = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2)?", re.IGNORECASE)
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # The two differ only in length, which is then normalised.
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
}


class _Architecture(BaseModel):
    model_type: str = "unknown"
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"


class BertConfig(BaseModel):
    architectures: list[str] = []
    id2label: dict[str, str] = {}
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    layer_norm_eps: float = 1e-12

    @property
    def is_classifier(self) -> bool:
        return "BertForSequenceClassification" in self.architectures


class _Module(BaseModel):
    type: str


class _Modules(RootModel[list[_Module]]):
    root: list[_Module] = []


class _PoolingFile(BaseModel, extra="allow"):
    pooling_mode: str | list[str] = []
    include_prompt: bool = True


class _WindowFile(BaseModel):
    max_seq_length: int | None = None
    do_lower_case: bool = False


class _PromptsFile(BaseModel):
    prompts: dict[str, str] = {}


@dataclass(frozen=True)
class EmbeddingRecipe:
    window: int
    pooling: Pooling
    lower_case: bool
    query_prefix: str
    document_prefix: str


def read_bert_config(source: ModelSource) -> BertConfig:
    require(source, CONFIG)
    found = _read(source, CONFIG, _Architecture)
    if found != _Architecture(model_type="bert"):
        raise UnusableModel(
            f"its architecture is {found.model_type} ({found.hidden_act}, {found.position_embedding_type} positions). "
            "Choose a plain BERT model (gelu, absolute positions)"
        )
    return _read(source, CONFIG, BertConfig)


def read_embedding_recipe(source: ModelSource, bert: BertConfig) -> EmbeddingRecipe:
    for module in _read(source, "modules.json", _Modules).root:
        if (kind := module.type.rpartition(".")[2]) not in {"Transformer", "Pooling", "Normalize"}:
            raise UnusableModel(f"it has a {kind} module. Choose a model that only pools and normalises")
    text = _read(source, "sentence_bert_config.json", _WindowFile)
    prompts = _read(source, "config_sentence_transformers.json", _PromptsFile).prompts
    if not any(prompts.values()) and _E5.fullmatch(source.label):
        prompts = {"query": "query: ", "passage": "passage: "}
    return EmbeddingRecipe(
        window=min(text.max_seq_length or _DEFAULT_WINDOW, bert.max_position_embeddings),
        pooling=_pooling(_read(source, "1_Pooling/config.json", _PoolingFile)),
        lower_case=text.do_lower_case,
        query_prefix=prompts.get("query", ""),
        document_prefix=prompts.get("document") or prompts.get("passage", ""),
    )


def _pooling(file: _PoolingFile) -> Pooling:
    named = [file.pooling_mode] if isinstance(file.pooling_mode, str) else file.pooling_mode
    flagged = [key.removeprefix("pooling_mode_") for key, value in (file.model_extra or {}).items() if value is True]
    modes = named or flagged or ["mean"]
    if len(modes) > 1 or modes[0] not in _POOLINGS or not file.include_prompt:
        how = " and ".join(modes) + ("" if file.include_prompt else " without its prompt")
        raise UnusableModel(f"it pools by {how}. Choose a model that pools all its tokens by one of mean, cls or max")
    return _POOLINGS[modes[0]]


def _read(source: ModelSource, name: str, form: type[_File]) -> _File:
    path = source.find(name)
    try:
        return form.model_validate_json(path.read_text("utf-8-sig")) if path else form()
    except ValidationError as error:
        first = error.errors()[0]
        cause = " ".join([*map(str, first["loc"]), first["msg"]])
        raise UnusableModel(f"{path} is not valid ({cause}). Correct it, or delete it and fetch it again") from error

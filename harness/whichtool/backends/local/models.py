"""The table of local models. A new model of a family that `convert.py` reads is one more entry."""

from dataclasses import dataclass

from whichtool.util.errors import SetupError, did_you_mean

# Part of a converted folder's name. Raise it with any change to what the conversion writes.
_LAYOUT_VERSION = 1

TEMPLATE_FILE = "chat_template.jinja"


@dataclass(frozen=True)
class LocalModel:
    """Published weights, pinned so that a name always means the same model."""

    name: str
    repository: str
    revision: str
    licence: str
    download_gb: float
    converted_gb: float
    memory_gb: float
    weights: tuple[str, ...] = ("model.safetensors",)
    block: int = 32
    """How many weights share one quantisation scale. A larger block is faster and less exact."""
    template: str | None = None
    """A chat template in this package, for a model whose published one ignores tools."""
    lists_calls: bool = False
    """The model writes all its calls as one JSON list, and not each in its own `<tool_call>`."""
    quotes_arguments: bool = False
    """The model was also trained to write `arguments` as a JSON string, as in OpenAI's API."""

    @property
    def version(self) -> str:
        return f"{self.name}-{self.revision[:8]}-int8-v{_LAYOUT_VERSION}"

    @property
    def small_files(self) -> tuple[str, ...]:
        """The published files that are kept beside the converted weights."""
        return ("config.json", "tokenizer.json", *(() if self.template else (TEMPLATE_FILE,)))


MODELS = {
    model.name: model
    for model in (
        LocalModel(
            name="granite-350m",
            repository="ibm-granite/granite-4.0-350m",
            revision="bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
            licence="Apache-2.0",
            download_gb=0.7,
            converted_gb=0.6,
            memory_gb=1.1,
            quotes_arguments=True,
        ),
        LocalModel(
            name="smollm3-3b",
            repository="HuggingFaceTB/SmolLM3-3B",
            revision="fcdab600285a1a9288ed2b08a38e2499bb9cca79",
            licence="Apache-2.0",
            download_gb=6.2,
            converted_gb=3.7,
            memory_gb=5,
            weights=("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
            block=128,
        ),
        LocalModel(
            name="smollm2-1.7b",
            repository="HuggingFaceTB/SmolLM2-1.7B-Instruct",
            revision="31b70e2e869a7173562077fd711b654946d38674",
            licence="Apache-2.0",
            download_gb=3.4,
            converted_gb=2.2,
            memory_gb=4,
            template="smollm2.jinja",
            lists_calls=True,
        ),
    )
}


def find_model(name: str) -> LocalModel:
    short = name.removeprefix("local/")
    if short not in MODELS:
        asked, choices = f"local/{short}", [f"local/{known}" for known in MODELS]
        raise SetupError(f'There is no model "{asked}". {did_you_mean(asked, choices)}')
    return MODELS[short]

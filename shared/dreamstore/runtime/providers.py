"""The adapter that the settings choose for each port. Each is imported only if it is chosen."""

from pathlib import Path

from dreamstore.adapters.aws_clients import aws_client, aws_errors
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import Settings
from dreamstore.jobs.workflow import STAGE_SECONDS
from dreamstore.ports.models import Embedder, EmbeddingSpace, LanguageModel, Reranker
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Table


def dynamodb_tables(settings: Settings) -> tuple[Table, Table]:
    """The main table and the audit table."""
    from dreamstore.adapters.dynamodb import DynamoTable

    client = aws_client("dynamodb")
    return DynamoTable(client, str(settings.dynamodb_table)), DynamoTable(client, str(settings.dynamodb_audit_table))


def stored_secret(arn: str) -> DeploymentSecret:
    with aws_errors("Secrets Manager"):
        return DeploymentSecret(aws_client("secretsmanager").get_secret_value(SecretId=arn)["SecretString"])


def opensearch_index(
    settings: Settings, space: EmbeddingSpace, *, create: bool = False, drop: bool = False
) -> SearchIndex:
    from dreamstore.adapters.opensearch.connection import connect
    from dreamstore.adapters.opensearch.index import OpenSearchIndex

    client = connect(str(settings.opensearch_endpoint), settings.opensearch_signing)
    index = OpenSearchIndex(client, settings.opensearch_index, space, settings.opensearch_lag_seconds)
    if drop:
        index.drop()
    if create:
        index.ensure()
    return index


def embedder(settings: Settings) -> Embedder:
    if settings.embedding_provider == "bedrock":
        from dreamstore.adapters.bedrock import embedder as bedrock

        client = aws_client("bedrock-runtime", attempts=1)
        model = settings.embedding_model or bedrock.DEFAULT_MODEL
        return bedrock.BedrockEmbedder(client, model, settings.embedding_dimension)
    if settings.embedding_provider == "openai":
        from dreamstore.adapters.openai_compatible.embedder import OpenAiEmbedder
        from dreamstore.adapters.openai_compatible.endpoint import Endpoint

        endpoint = Endpoint(str(settings.embedding_base_url), settings.embedding_api_key)
        return OpenAiEmbedder(endpoint, str(settings.embedding_model), settings.embedding_dimension)
    from dreamstore.adapters.onnx import embedder as onnx

    return onnx.OnnxEmbedder.load(settings.embedding_model or onnx.DEFAULT_MODEL, _graph_cache())


def reranker(settings: Settings) -> Reranker | None:
    if settings.rerank_provider == "none":
        return None
    if settings.rerank_provider == "bedrock":
        from dreamstore.adapters.bedrock import reranker as bedrock

        client = aws_client("bedrock-agent-runtime", region=settings.rerank_region, attempts=1)
        return bedrock.BedrockReranker(client, settings.rerank_model or bedrock.DEFAULT_MODEL)
    from dreamstore.adapters.onnx import reranker as onnx

    return onnx.OnnxReranker.load(settings.rerank_model or onnx.DEFAULT_MODEL, _graph_cache())


def language_model(settings: Settings) -> LanguageModel | None:
    if settings.llm_provider == "none":
        return None
    if settings.llm_provider == "bedrock":
        from dreamstore.adapters.bedrock import language_model as bedrock

        client = aws_client("bedrock-runtime", read_timeout=STAGE_SECONDS, attempts=1)
        model = settings.llm_model or bedrock.DEFAULT_MODEL
        return bedrock.BedrockLanguageModel(client, model, settings.llm_output, settings.llm_max_output_tokens)
    from dreamstore.adapters.openai_compatible.endpoint import Endpoint
    from dreamstore.adapters.openai_compatible.language_model import OpenAiLanguageModel

    endpoint = Endpoint(str(settings.llm_base_url), settings.llm_api_key)
    return OpenAiLanguageModel(endpoint, str(settings.llm_model), settings.llm_output, settings.llm_max_output_tokens)


def _graph_cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("dreamstore")

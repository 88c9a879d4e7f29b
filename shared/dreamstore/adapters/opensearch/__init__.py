"""The search index on an OpenSearch server, a managed domain or a NextGen Serverless collection."""

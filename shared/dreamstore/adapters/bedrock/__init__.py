"""Models hosted by Amazon Bedrock."""

"""Models behind an endpoint that speaks the OpenAI protocol, such as Ollama, llama.cpp or vLLM."""

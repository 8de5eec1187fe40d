description: Gitea's screens for a small local vision model, which `scripts/judge-gitea` serves
# The model sees 512 pixels square, so the window is as narrow as a phone's and no text is shrunk.
viewport: 512x512
timeout: 5m
judge:
  provider: openai
  model: SmolVLM-500M-Instruct
  base_url: http://127.0.0.1:8471/v1
  tile: 512x512
  concurrency: 1
  timeout: 20m
  max_tokens: 160
seed: bash seed.sh {base_url}
read_back:
  headers: { Authorization: "token {credentials.token}" }

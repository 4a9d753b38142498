# Steerboard with PostgreSQL and a steerable vLLM on one NVIDIA GPU. docs/hosting.md says what to put in .env.
services:
  steerboard:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 60s
    mem_limit: 12g
    ports: ["127.0.0.1:8501:8501"]
    env_file: .env
    environment:
      STEERBOARD_DATABASE: postgresql://steerboard:${POSTGRES_PASSWORD:?Set it in .env}@postgres/steerboard
      STEERBOARD_MEMORY_GB: 6
      # The proxy's requests come from Docker's gateway, and a visitor's address from its header.
      FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16
    volumes: ["data:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: steerboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "steerboard"]
      interval: 5s
      retries: 12

  # It has no published port, since whoever reaches it can send any steering vector.
  vllm:
    build:
      context: plugin
      dockerfile_inline: |
        FROM vllm/vllm-openai:v0.35.0
        COPY . /plugin
        RUN pip install --no-cache-dir /plugin
    restart: unless-stopped
    command: ["HuggingFaceTB/SmolLM2-1.7B-Instruct", "--enforce-eager"]
    environment:
      VLLM_PLUGINS: steerboard
    shm_size: 2g
    gpus: all
    volumes: ["weights:/root/.cache/huggingface"]

volumes:
  data:
  database:
  weights:

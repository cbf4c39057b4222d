# Panguan with PostgreSQL and Redis. docs/operations.md has the steps.
services:
  panguan:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:5000:5000"]
    environment:
      PANGUAN_DATABASE_URL: postgresql://panguan@postgres/panguan
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      PANGUAN_REDIS_URL: redis://redis:6379
      LLM_BASE_URL:
      LLM_API_KEY:
      LLM_MODEL:
    volumes: ["data:/data"]
    # Longer than server.stop_seconds.
    stop_grace_period: 70s
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: panguan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["ledger:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "panguan"]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    restart: unless-stopped
    command: ["redis-server", "--save", ""]

volumes:
  data:
  ledger:

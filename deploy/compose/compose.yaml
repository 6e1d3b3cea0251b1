# The bundled notes API behind Doorward, with PostgreSQL and Jaeger. See docs/operations.md.
name: doorward

services:
  doorward:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    # To serve your own API: use `serve`, and mount the folder with its doorward.toml at /etc/doorward.
    command: [demo]
    environment:
      DOORWARD_SERVER__PUBLIC_URL: http://localhost:8080
      DOORWARD_DATABASE__URL: postgres://doorward:${POSTGRES_PASSWORD:?set it to the output of openssl rand -hex 32}@postgres/doorward
      DOORWARD_SECRETS__KEY: ${DOORWARD_KEY:?set it to the output of openssl rand -hex 32}
      OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318
      OTEL_EXPORTER_OTLP_PROTOCOL: http/protobuf
      OTEL_METRICS_EXPORTER: none
      # Set both in .env to have every audit event posted to a webhook.
      DOORWARD_WEBHOOKS__EVENTS__URL:
      DOORWARD_WEBHOOKS__EVENTS__SECRET:
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 75s
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: doorward
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=doorward]
      interval: 2s
      retries: 30
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]
    restart: unless-stopped

volumes:
  postgres:

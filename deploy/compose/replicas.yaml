# Three gateways on PostgreSQL and Valkey, behind one port. Put VIKINGBOT_TOKEN,
# POSTGRES_PASSWORD and your keys in .env beside this file, and then:
#   docker compose -f replicas.yaml up -d
name: vikingbot-replicas

services:
  vikingbot:
    extends:
      file: compose.yaml
      service: vikingbot
    ports: !reset []
    deploy:
      replicas: 3
    environment:
      OPENVIKING_CONFIG_FILE: /etc/vikingbot/ov-replicas.yaml
      DATABASE_URL: postgres://vikingbot:${POSTGRES_PASSWORD}@postgres/vikingbot?sslmode=disable
      REDIS_URL: redis://valkey:6379
    networks: [default, stores]
    depends_on:
      postgres:
        condition: service_healthy
      valkey:
        condition: service_started

  proxy:
    image: caddy:2-alpine
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    ports:
      - 127.0.0.1:18790:18790
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: vikingbot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to the output of openssl rand -hex 32}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=vikingbot]
      interval: 2s
      retries: 60
    networks: [stores]
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256mb
    restart: unless-stopped

  # It holds recent dialogue, and nothing that must be kept, so it writes no file.
  valkey:
    image: valkey/valkey:9
    command: [valkey-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    networks: [stores]
    restart: unless-stopped

configs:
  caddy:
    content: |
      {
        admin off
      }
      :18790 {
        reverse_proxy {
          dynamic a vikingbot 18790 {
            refresh 2s
          }
          lb_try_duration 5s
        }
      }

networks:
  stores:
    internal: true

volumes:
  # Every replica mounts this one: it holds the workspaces and the persona.
  data:
  postgres:

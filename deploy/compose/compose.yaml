# One gateway, on SQLite. Put VIKINGBOT_TOKEN and your keys in .env beside this file, and then:
#   docker compose up -d
name: vikingbot

services:
  vikingbot:
    image: vikingbot
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    env_file: .env
    environment:
      VIKINGBOT_TOKEN: ${VIKINGBOT_TOKEN:?set it in .env, to the output of openssl rand -hex 32}
    ports:
      - 127.0.0.1:18790:18790
    volumes:
      - data:/var/lib/vikingbot
      # The folder, since a file mounted alone would not show edits to a reload.
      - ./settings:/etc/vikingbot:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 20s

volumes:
  data:

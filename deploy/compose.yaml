# postern with a persistent Valkey. Beside this file, put the settings in .env and the rules in
# config/triggers.json, then run: docker compose up --detach
name: postern

services:
  postern:
    build: ..
    env_file: .env
    environment:
      VALKEY_URL: redis://valkey:6379
      PI_TRIGGERS_FILE: /config/triggers.json
      RECEIVER_BIND: 0.0.0.0
      RECEIVER_PORT: "3000"
    volumes:
      # The folder, since a mounted file would not follow an editor that replaces it.
      - ./config:/config:ro
    ports:
      # For a TLS proxy or a tunnel on this host. Polling needs no port.
      - 127.0.0.1:3000:3000
    depends_on:
      valkey:
        condition: service_healthy
    restart: unless-stopped
    # Bounds the memory that silent connections can take.
    ulimits: { nofile: 4096 }
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # It has no password, so by default only this project's network reaches it.
  valkey:
    image: valkey/valkey:8
    # Each write reaches the disk before postern answers a webhook.
    command: valkey-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    # For `postern-work --agent` on this host, as its sandbox does not start in an ordinary container.
    # ports: ["127.0.0.1:6379:6379"]
    volumes:
      - valkey:/data
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

volumes:
  valkey:

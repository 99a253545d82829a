# PostgreSQL, two replicas on ports 8001 and 8002, and a worker. See docs/operations.md.
name: vicinal

x-vicinal: &vicinal
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    VICINAL_DATABASE_URL: postgresql://vicinal@postgres/vicinal
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Choose a password for the database.}
  read_only: true
  tmpfs: [/tmp]
  # The image has nothing there to copy into it, and its files appear whole, so all may share it.
  volumes:
    - cache:/var/cache/vicinal
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than VICINAL_DRAIN_SECONDS for requests, and again for jobs.
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *vicinal
  command: [serve, --host, 0.0.0.0, --no-jobs]

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: vicinal
      POSTGRES_PASSWORD: *password
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, vicinal]
      interval: 2s
      retries: 60
    restart: unless-stopped

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  worker:
    <<: *vicinal
    command: [worker]
    healthcheck:
      disable: true

volumes:
  data:
  cache:

# Both services behind nginx, for this machine only. See docs/deployment.md.
name: indicant

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  logging: { driver: local }

x-environment: &environment
  # Ports are published on 127.0.0.1 only. Add authentication before you publish them any wider.
  INDICANT_ALLOW_UNAUTHENTICATED: "1"

x-server: &server
  <<: *confined
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment: *environment

services:
  evidence:
    <<: *server
    command: [python, -m, evidence_service]

  coherence:
    <<: *server
    command: [python, -m, coherence_service]

  balancer:
    <<: *confined
    image: nginx:1.30-alpine
    user: nginx
    entrypoint: [nginx, -e, stderr]
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports:
      - "127.0.0.1:${EVIDENCE_PORT:-50051}:50051"
      - "127.0.0.1:${COHERENCE_PORT:-50052}:50052"
    depends_on:
      evidence: { condition: service_healthy }
      coherence: { condition: service_healthy }

  gateway:
    <<: *server
    profiles: [gateway]
    command: [indicant, serve, gateway, "/profiles/${PROFILE:-coronary.toml}"]
    environment:
      <<: *environment
      INDICANT_EVIDENCE: balancer:50051
      INDICANT_COHERENCE: balancer:50052
    volumes: ["${PROFILES:-../examples}:/profiles:ro"]
    ports:
      - "127.0.0.1:${GATEWAY_PORT:-50053}:50053"
      - "127.0.0.1:${HOOKS_PORT:-8080}:8080"
    depends_on: [balancer]

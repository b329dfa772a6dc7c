# `docker compose up` runs the simulation on a memory of its own; the page is at http://127.0.0.1:8000.
# To teach a memory for real, add docker-compose.lab.yml or docker-compose.hardware.yml. docs/deployment.md has the rest.
name: cell

x-environment: &environment
  CELL_PUBLISH: tcp://broker:7750
  CELL_SUBSCRIBE: tcp://broker:7751
  CELL_MEMORY: /memory/simulation.sqlite
  CELL_METHOD: ${CELL_METHOD:-cell}

x-service: &service
  build: .
  environment: *environment
  networks: [bus]
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 30s
  timeout: 20s
  retries: 4
  start_period: 60s

services:
  broker:
    <<: *service
    command: [cell, serve, broker, --supervised]
    environment:
      CELL_PUBLISH: tcp://0.0.0.0:7750
      CELL_SUBSCRIBE: tcp://0.0.0.0:7751
      CELL_PRIVATE_NETWORK: "true" # it needs no keys for as long as its ports are not published
    healthcheck: { <<: *health, test: [CMD, cell, health, broker, --bus, "127.0.0.1:7750"] }

  audio:
    <<: *service
    command: [cell, serve, audio, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, audio] }

  phonemes:
    <<: *service
    command: [cell, serve, phonemes, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, phonemes] }

  vision:
    <<: *service
    command: [cell, serve, vision, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, vision] }

  robot:
    <<: *service
    command: [cell, serve, robot, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, robot] }

  stm:
    <<: *service
    command: [cell, serve, stm, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, stm] }

  ltm:
    <<: *service
    command: [cell, serve, ltm, --supervised]
    volumes: ["memory:/memory"]
    healthcheck: { <<: *health, test: [CMD, cell, health, ltm] }

  gateway:
    <<: *service
    command: [cell, serve, gateway, --supervised]
    environment:
      <<: *environment
      CELL_EXPECT: audio phonemes vision robot stm ltm gateway rig-lab
      CELL_GATEWAY__HOST: 0.0.0.0
      CELL_GATEWAY__PUBLISHED_ON_LOOPBACK: "true"
      CELL_GATEWAY__SHOWING: simulation
    networks: [bus, default]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: ["memory:/memory"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/status')"]

  rig:
    <<: *service
    command: [cell, serve, simulation, --supervised]
    healthcheck: { <<: *health, test: [CMD, cell, health, rig-lab] }

networks:
  bus:
    internal: true

volumes:
  memory:

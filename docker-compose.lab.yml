# The lab's own memory, with no demo played into it:
#   docker compose -f docker-compose.yml -f docker-compose.lab.yml up
services:
  ltm:
    environment:
      CELL_MEMORY: /memory/memory.sqlite

  gateway:
    environment:
      CELL_MEMORY: /memory/memory.sqlite
      CELL_EXPECT: audio phonemes vision robot stm ltm gateway
      CELL_GATEWAY__SHOWING: lab

  # It is still started, so that it takes the place of a demo player left over from an earlier `up`.
  player:
    command: ["true"]
    restart: "no"
    healthcheck: { disable: true }
    networks: !override [default]

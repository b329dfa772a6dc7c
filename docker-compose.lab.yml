# The lab's own memory, taught through the page, with no simulation:
#   docker compose -f docker-compose.yml -f docker-compose.lab.yml up
# A project of its own has its own bus and volume, so nothing that the simulation left behind can reach it.
name: cell-lab

services:
  ltm:
    environment:
      CELL_MEMORY: /memory/memory.sqlite

  gateway:
    environment:
      CELL_MEMORY: /memory/memory.sqlite
      CELL_EXPECT: audio phonemes vision robot stm ltm gateway
      CELL_GATEWAY__SHOWING: lab

  # It is still started, so that it takes the place of a rig left over from docker-compose.hardware.yml.
  rig:
    command: ["true"]
    restart: "no"
    healthcheck: { disable: true }

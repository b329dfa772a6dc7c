"""The robot service: one robot for each live recording. Files and questions never move it."""

import math
from collections.abc import Iterator

from cell_protocol.messages.base import Message, Recording
from cell_protocol.messages.hearing import Posteriors
from cell_protocol.messages.lexicon import Evidence, Heard, Named
from cell_protocol.messages.robot import Joints, Stop, Stopped
from cell_protocol.messages.seeing import Scene
from cell_protocol.recent import Recent
from cell_protocol.service import Service
from cell_protocol.settings import Settings
from cell_robot.robot import Robot

ROBOTS_KEPT = 32


class RobotService(Service):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._robots = Recent[str, Robot](ROBOTS_KEPT)
        self._stopped = False

    def handle(self, message: Message) -> Iterator[Message]:
        match message:
            case Stop():
                self._stopped = not message.resume
                yield Stopped(request=message.request, stopped=self._stopped)
            case Evidence():
                for robot in self._robots.values():
                    robot.voice.receive(message)
            case Scene(recording=Recording(live=True, purpose="learn")):
                if message.last:
                    self._robots.pop(message.recording.id, None)
                elif message.time is not None and math.isfinite(message.time):
                    yield from self._robot(message.recording).see(message.sightings, message.time, self._stopped)
            case Joints(recording=Recording(live=True)) if math.isfinite(message.time):
                self._robot(message.recording).feel(message)
            case Posteriors() if message.recording.id in self._robots:
                self._robots[message.recording.id].listen(message)
            case Named() if message.recording.id in self._robots:
                self._robots[message.recording.id].learn_name(message)
            case Heard() if message.recording.id in self._robots:
                self._robots[message.recording.id].hear(message)

    def _robot(self, recording: Recording) -> Robot:
        return self._robots.put(recording.id, self._robots.get(recording.id) or Robot(recording))

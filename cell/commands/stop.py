"""`cell stop`: every arm on the bus holds still."""

import argparse

from cell.running.locating import add_bus_arguments, bus_from
from cell_protocol.errors import CellError
from cell_protocol.messages.base import new_id
from cell_protocol.messages.robot import Stop, Stopped
from cell_protocol.requester import NoAnswerError, ask

PATIENCE = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--resume", action="store_true", help="let it move again")
    add_bus_arguments(parser)


def run(args: argparse.Namespace) -> None:
    try:
        reply = ask(Stop(request=new_id(), resume=args.resume), Stopped, bus_from(args), PATIENCE)
    except NoAnswerError as error:
        advice = "" if args.resume else " Ctrl-C in its terminal stops the arm too."
        raise CellError(
            f"the robot did not confirm ({error}). Give the --memory that `cell up` has.{advice}"
        ) from error
    print("The robot is holding still; `cell stop --resume` frees it." if reply.stopped else "The robot may move.")

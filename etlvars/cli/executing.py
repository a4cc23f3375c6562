"""`etlvars exec`, and shell completion."""

import argparse
import os

from etlvars.cli.options import Args, Commands, command, connect
from etlvars.errors import UsageError


def add_commands(commands: Commands) -> None:
    parser = command(commands, "exec", execute, "run any program with the values, as a run", "project! context! reason")
    parser.epilog = (
        "The values are in the program's environment, and ${NAME} in an argument is replaced. Lines of NAME=VALUE "
        "that it writes to the file $ETLVARS_OUTPUT are stored if it exits with 0. Its exit status is passed on."
    )
    parser.add_argument("--name", help="the run's name; by default the program's")
    parser.add_argument("--repeat", type=int, metavar="RUN", help="take that run's values, but no watermark or secret")
    parser.add_argument("--only", action="append", metavar="NAME", help="put only these in the environment")
    parser.add_argument("--no-secrets", action="store_true", help="leave secrets out of the environment")
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="-- PROGRAM ...")
    completing = commands.add_parser("completion", help='print shell completion: eval "$(etlvars completion bash)"')
    completing.add_argument("shell", choices=["bash", "zsh", "fish"])
    completing.set_defaults(run=completion)


def execute(args: Args) -> int:
    import hashlib

    from etlvars import execution
    from etlvars.outside import Run

    program = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not program:
        raise UsageError("Name the program after --, as in: etlvars exec -p SALES -c DEV -- ./load.sh")
    name = args.name or os.path.basename(program[0])
    # One program, such as kitchen.sh, starts many jobs. Its arguments may hold secrets, so only a digest is sent.
    variant = "" if args.name else hashlib.sha256(os.fsencode("\0".join(program))).hexdigest()[:8]
    options = {"reason": args.reason, "repeat": args.repeat, "variant": variant}
    run = Run(lambda: connect(60), args.project, args.context, name, **options)
    return execution.execute(run, program, only=args.only, secrets=not args.no_secrets)


def completion(args: Args) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["etlvars"], shell=args.shell))

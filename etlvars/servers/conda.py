"""`python -m etlvars.servers.conda SPEC FOLDER` installs a conda-forge package, without root or conda."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(spec: str, prefix: Path) -> None:
    cache = prefix.parent / "downloads"
    records = await rattler.solve(
        [os.environ.get("ETLVARS_CONDA_CHANNEL", "conda-forge")],
        [spec],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads can crash an interpreter that is shutting down.

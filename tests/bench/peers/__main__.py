"""Measures etlvars, Prefect, Airflow and the floors in one run, each with the machine to itself."""

from etlvars.errors import Error
from etlvars.servers.folder import Home
from etlvars.servers.postgres import postgres_server
from tests.bench import contest, floors, setting
from tests.bench.figures import progress, report
from tests.bench.ours import Ours
from tests.bench.peers.airflow import Airflow
from tests.bench.peers.prefect import Prefect

PEERS = {"prefect": Prefect, "airflow": Airflow}


def main():
    parser = setting.parser(__doc__, list(PEERS), list(PEERS))
    parser.add_argument("--kill-airflow", action="store_true", help="also time its recovery, which takes 5 minutes")
    options = parser.parse_args()
    variables = round(10_000 * options.scale)
    with setting.installation() as installation:
        home = Home(installation.home)
        ours = Ours(installation.up(), variables).measure(options.seconds, recovery=True)
        installation.stop()
        with postgres_server(home).serving():
            rivals = floors.measure(home, variables, options.seconds)
            for name in options.only:
                try:
                    with PEERS[name](home, variables).serving() as peer:
                        recovery = options.kill_airflow and name == "airflow"
                        rivals[peer.name] = peer.measure(options.seconds, recovery=recovery)
                except Error as error:
                    progress(f"{name} is left out: {error}")
    report(list(contest.figures(ours, rivals)), options.json)


if __name__ == "__main__":
    main()

import pytest

from runs.databases import connect


@pytest.fixture
def url_of(request, tmp_path_factory):
    """url_of("mysql") gives a new database with an empty table t."""

    def make(dialect):
        if dialect == "sqlite":
            url = f"sqlite:///{tmp_path_factory.mktemp('source')}/source.db"
        else:
            url = request.getfixturevalue("mariadb" if dialect == "mysql" else "source_database")()
        charset = " CHARACTER SET utf8mb4" if dialect == "mysql" else ""
        with connect(url) as connection:
            connection.execute_autocommit([f"CREATE TABLE t (id BIGINT PRIMARY KEY, note TEXT{charset})"])
        return url

    return make


@pytest.fixture
def opened():
    connections = []
    yield lambda url: connections.append(connect(url)) or connections[-1]
    for connection in connections:
        connection.close()


@pytest.fixture(params=["postgresql", "mysql", "sqlite"])
def url(request, url_of):
    return url_of(request.param)


@pytest.fixture
def database(url, opened):
    return opened(url)

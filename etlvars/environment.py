"""Variables' names in a program's environment."""

import re

# These choose which code a program loads. Editing a variable must not give that choice.
_STEERING = re.compile(
    r"""
      (LD|DYLD|GCONV|OPENSSL|SSL_CERT|XDG|GIT|ETLVARS)_.* | (LOC|NLS|LIB)?PATH | HOME | TMPDIR    # any program
    | (?i:(https?|all|no)_proxy)
    | BASH_.* | CDPATH | ENV | IFS | SHELL | SHELLOPTS | BASHOPTS | PS4 | ZDOTDIR                 # shells
    | (PYTHON|PERL|RUBY).* | NODE_PATH                                                            # interpreters
    | .*(JAVA|JVM|NODE)_\w*(OPTS|OPTIONS|ARGS) | \w*CLASSPATH | \w*(JAVA|JRE|JDK)_HOME | _?JAVA(CMD)?
    | OPT | AIRFLOW__.* | ORACLE_(HOME|BASE|PATH) | TNS_ADMIN                                     # data tools
    | _?(HOP|KETTLE|PENTAHO|PDI|ODI|TALEND|SPARK|PYSPARK|HADOOP|AIRFLOW|DBT|MAVEN|GRADLE|ANT|R)_(
          BASE | CONFIG | PROFILE | OPTIONS | ARGS | (\w*_)?(HOME|OPTS|JAVA|PYTHON|LIBS|FOLDERS|CLASSES)
        | ((CONF|CONFIG|LIB|LIBRARY|PLUGINS?|PROFILES|PROJECT|JDBC)_)?(DIR|DIRECTORY|FOLDER|PATH)
        | (SERVER|RUN|SUBMIT|AGENT)_(OPTIONS|ARGS)
      )
    """,
    re.VERBOSE,
)


def alias(name: str) -> str:
    """The name under which a shell can read it."""
    return re.sub(r"[-. ]", "_", name)


def steers(name: str) -> bool:
    return _STEERING.fullmatch(name) is not None

FROM python:3.13-slim-trixie

# pg_dump and pg_restore 17, for `etlvars backup` and `restore-backup`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && useradd --create-home etlvars

USER etlvars
WORKDIR /home/etlvars
EXPOSE 8000
ENTRYPOINT ["etlvars"]
CMD ["web", "--host", "0.0.0.0"]

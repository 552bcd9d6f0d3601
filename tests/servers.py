"""Real servers on loopback, which tests start for themselves, and a relay that breaks off."""

import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

PASSWORD = "Zq7@x/%y:k&w#é"
HOST = "127.0.0.1"
_OPEN_TO_ALL = tempfile.gettempdir()  # before a test sets its own
_FOLDERS = [
    Path(__file__).parents[1] / ".seaweedfs/bin",
    *Path("/usr/lib/postgresql").glob("*/bin"),
]


def program(name, package):
    path = os.pathsep.join([*map(str, _FOLDERS), os.environ["PATH"], "/usr/sbin"])
    if not (found := shutil.which(name, path=path)):
        if os.environ.get("ODDROW_REQUIRE_SERVERS"):
            pytest.fail(f"{package} is not installed")
        pytest.skip(f"{package} is not installed")
    return found


def free_ports(count):
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def when_ready(attempt):
    deadline = time.monotonic() + 45
    while time.monotonic() < deadline:
        with suppress(Exception):
            return attempt()
        time.sleep(0.1)
    return attempt()


@contextmanager
def _home():
    """A folder, and how to run in it. Databases refuse to run as root."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir=_OPEN_TO_ALL) as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), {"user": user, "cwd": folder}


@contextmanager
def _running(command, how, stop):
    with subprocess.Popen(list(map(str, command)), **how) as process:
        try:
            yield
        finally:
            process.send_signal(stop)


@contextmanager
def postgres():
    """Its port, and a connection that may write."""
    psycopg = pytest.importorskip("psycopg")
    initdb, server = (program(name, "PostgreSQL") for name in ("initdb", "postgres"))
    (port,) = free_ports(1)
    with _home() as (folder, how):
        (folder / "password").write_text(PASSWORD, "utf-8")
        (folder / "password").chmod(0o644)
        login = ["-U", "ann", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run([initdb, "data", "-N", "-EUTF8", "--no-locale", *login], check=True, **how)
        command = [server, "-D", "data", "-F", "-h", HOST, "-p", port, "-k", "", "--timezone=UTC"]
        settings = {"host": HOST, "port": port, "user": "ann", "password": PASSWORD}
        with (
            _running(command, how, signal.SIGINT),
            when_ready(lambda: psycopg.connect(dbname="postgres", **settings)) as connection,
        ):
            connection.autocommit = True
            yield port, connection


@contextmanager
def mariadb():
    """Its port, and a cursor that may write."""
    pymysql = pytest.importorskip("pymysql")
    install, server = (program(name, "MariaDB") for name in ("mariadb-install-db", "mariadbd"))
    (port,) = free_ports(1)
    with _home() as (folder, how):
        files = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        subprocess.run([install, *files, "--skip-test-db"], check=True, **how)
        (folder / "start.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE shop;\n"
            f"GRANT ALL ON *.* TO ann@'{HOST}' IDENTIFIED BY '{PASSWORD}';\n",
            "utf-8",
        )
        (folder / "start.sql").chmod(0o644)
        command = [server, *files, f"--bind-address={HOST}", f"--port={port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        command += ["--skip-name-resolve", "--character-set-server=utf8mb4"]
        settings = {"host": HOST, "port": port, "user": "ann", "password": PASSWORD.encode()}
        with (
            _running(command, how, signal.SIGKILL),
            when_ready(lambda: pymysql.connect(database="shop", **settings)) as connection,
        ):
            connection.autocommit(True)
            yield port, connection.cursor()


def aws_environment(port):
    """With which nothing reaches beyond this machine, or reads its owner's settings."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "ann",
        "AWS_SECRET_ACCESS_KEY": "Zq7/secret+key",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": HOST,
    }


@contextmanager
def seaweedfs():
    """Its port, and a client of its bucket `lake`."""
    boto3 = pytest.importorskip("boto3")
    services = "s3", "master", "volume", "filer"
    flags = [f"-{service}.port{kind}" for service in services for kind in ("", ".grpc")]
    ports = free_ports(len(flags))
    command = [program("weed", "SeaweedFS"), "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=30"]
    command += ["-master.peers=none", "-volume.minFreeSpace=0"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", f"-s3.ip.bind={HOST}"]
    command += ["-s3.localSocket=s3.socket", "-filer.localSocket=filer.socket"]
    command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
    environment = aws_environment(ports[0])
    keys = {"accessKey": "ann", "secretKey": environment["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "ann", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    with _home() as (folder, how):
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        with _running(command, how | {"user": None}, signal.SIGKILL):
            with pytest.MonkeyPatch.context() as patch:
                set_aws_environment(patch, ports[0])
                client = boto3.Session().client("s3")
            when_ready(lambda: socket.create_connection((HOST, ports[0])).close())
            when_ready(lambda: client.create_bucket(Bucket="lake"))
            when_ready(lambda: client.put_object(Bucket="lake", Key="ready", Body=b"yes"))
            yield ports[0], client
            client.close()


def set_aws_environment(patch, port):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    for name, value in aws_environment(port).items():
        patch.setenv(name, value)


@contextmanager
def silent():
    """The port of a server that accepts, and says nothing."""
    with socket.create_server((HOST, 0)) as listener:
        yield listener.getsockname()[1]


@contextmanager
def breaking_off(port, n_bytes):
    """A port that leads to `port`, and cuts each connection once so much has passed one way."""

    def pass_on(source, target):
        left = n_bytes
        with suppress(OSError):
            while left > 0 and (chunk := source.recv(min(left, 1 << 16))):
                target.sendall(chunk)
                left -= len(chunk)
        for end in source, target:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, port)) as server:
                threading.Thread(target=pass_on, args=(server, self.request), daemon=True).start()
                pass_on(self.request, server)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.02,)).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()

"""One Kafka broker and one Redis on loopback. Each has a password, since others can reach that."""

import base64
import json
import secrets
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from codriver import files
from codriver.errors import Unavailable
from codriver.messaging.kafka.brokers import Brokers
from codriver.messaging.kafka.errors import outages
from codriver.settings import Settings
from stack.process import HOST, Process, free_port, listens
from stack.programs import kafka_jars, program

USER = "codriver"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"
# A broker on two cores starts seconds sooner without the optimising compiler.
JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


class Kafka(Process):
    def __init__(self, folder: Path, pem: Path | None = None) -> None:
        """With `pem`, a key and its certificate, a second port speaks TLS and SCRAM-SHA-512.

        Other users can then be added, who may do only what ACLs allow.
        """
        self.port, self.tls_port, controller = free_port(), free_port(), free_port()
        password, data = secrets.token_hex(16), folder / "kafka"
        self.settings = {
            "kafka": f"{HOST}:{self.port}",
            "kafka_user": USER,
            "kafka_password": password,
        }
        ports = {"CLIENTS": self.port, "CONTROLLER": controller}
        ports |= {"TLS": self.tls_port} if pem else {}
        jaas = f'{PLAIN} required username="{USER}" password="{password}" user_{USER}="{password}";'
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": data.absolute(),
            "listeners": ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items()),
            "controller.quorum.voters": f"1@{HOST}:{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "CLIENTS",
            "listener.security.protocol.map": (
                "CLIENTS:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,TLS:SASL_SSL"
            ),
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "listener.name.clients.plain.sasl.jaas.config": jaas,
            "listener.name.controller.plain.sasl.jaas.config": jaas,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # A broker that was killed cannot register again until its last session has run out.
            "broker.session.timeout.ms": 4_000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4_194_304,
        }
        if pem:
            properties |= {
                "listener.name.tls.sasl.enabled.mechanisms": "SCRAM-SHA-512",
                "listener.name.tls.scram-sha-512.sasl.jaas.config": f"{SCRAM} required;",
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": pem,
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users": f"User:{USER}",
            }
        config = folder / "kafka.properties"
        # A properties file has the escapes of a JSON string.
        lines = (f"{key}={json.dumps(str(value))[1:-1]}\n" for key, value in properties.items())
        files.write(config, "".join(lines), 0o600)
        java = [program("java"), *JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        java += ["-cp", kafka_jars() / "*"]
        if not (data / "meta.properties").exists():
            cluster = "A" + base64.urlsafe_b64encode(secrets.token_bytes(16)).decode()[1:22]
            scram = (
                ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={password}]"] if pem else []
            )
            tool = [*java, "kafka.tools.StorageTool", "format", "-t", cluster, "-c", config, *scram]
            result = subprocess.run(list(map(str, tool)), capture_output=True, text=True)
            if result.returncode:
                raise Unavailable(
                    f"Kafka needs Java 17 or newer, and said:\n{result.stderr[-500:]}"
                )
        command = [*java, "kafka.Kafka", config]
        super().__init__(folder / "kafka.log", command, self._serves)

    def _serves(self) -> bool:
        """Its port opens some time before it can lead a partition."""
        if not listens(self.port):
            return False
        brokers = Brokers(Settings(**self.settings))  # type: ignore[arg-type]
        with suppress(Unavailable), closing(brokers.admin()) as admin, outages():
            return bool(admin.describe_cluster()["brokers"])
        return False


class Redis(Process):
    def __init__(self, folder: Path, pem: Path | None = None) -> None:
        """With `pem`, a key and its certificate, a second port speaks TLS."""
        self.port, self.tls_port, password = free_port(), free_port(), secrets.token_hex(16)
        self.settings = {"redis": f"{HOST}:{self.port}", "redis_password": password}
        (data := folder / "redis").mkdir(exist_ok=True)
        files.write(config := folder / "redis.conf", f"requirepass {password}\n", 0o600)
        command = [program("redis-server"), config.absolute(), "--bind", HOST, "--port", self.port]
        # Under `everysec`, Redis may answer up to 2 s before it has written.
        command += ["--dir", data.absolute(), "--appendonly", "yes", "--appendfsync", "always"]
        command += ["--save", ""]
        if pem:
            command += ["--tls-port", self.tls_port, "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", pem, "--tls-key-file", pem]
        super().__init__(folder / "redis.log", command, lambda: listens(self.port))

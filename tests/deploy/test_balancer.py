"""The real nginx configuration on loopback. Only its addresses and paths are changed, and we play Docker's DNS."""

import os
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest

from indicant.errors import InputError, UnavailableError
from indicant.transport import Services
from indicant_api.evidence.v1.tables_pb2 import WeighTablesRequest, WeighTablesResponse
from tests.servers import ROOT, launched, wait_for
from tests.stand_in import ask

HOSTS = ["127.0.0.2", "127.0.0.3"]


class Resolver(socketserver.BaseRequestHandler):
    """Answers any DNS question with the server's `hosts`."""

    def handle(self):
        query, connection = self.request
        records = [struct.pack("!3HIH", 0xC00C, 1, 1, 600, 4) + socket.inet_aton(host) for host in self.server.hosts]
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
        connection.sendto(header + query[12:] + b"".join(records), self.client_address)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


def configuration(folder, dns_port, upstream_port, ports):
    text = (ROOT / "deploy/nginx.conf").read_text()
    changes = {
        "/tmp/": f"{folder}/",
        "resolver 127.0.0.11:53 ": f"resolver 127.0.0.1:{dns_port} ",
        "server evidence:50051 ": f"server evidence:{upstream_port} ",
        "server coherence:50052 ": f"server coherence:{upstream_port} ",
        "listen 50051;": f"listen 127.0.0.1:{ports['evidence']};",
        "listen 50052;": f"listen 127.0.0.1:{ports['coherence']};",
    }
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    assert text.count("listen ") == text.count("listen 127.0.0.1:")
    (folder / "nginx.conf").write_text(text)
    return folder / "nginx.conf"


@pytest.fixture
def balanced(tool, tmp_path):
    """Starts two replicas of a module behind nginx, and gives a client, the replicas and the hosts that DNS lists."""
    nginx = [tool("nginx"), "-e", "stderr", *(["-g", "user root;"] if os.geteuid() == 0 else [])]

    @contextmanager
    def started(module, listed=HOSTS):
        port, ports = free_port(), {"evidence": free_port(), "coherence": free_port()}
        with ExitStack() as stack:
            commands = [[sys.executable, "-m", module, "--host", host, "--port", port] for host in HOSTS]
            replicas = [stack.enter_context(launched(command)) for command in commands]
            dns = stack.enter_context(socketserver.UDPServer(("127.0.0.1", 0), Resolver))
            dns.hosts = list(listed)
            threading.Thread(target=dns.serve_forever, args=[0.01]).start()
            stack.callback(dns.shutdown)
            file = configuration(tmp_path, dns.server_address[1], port, ports)
            stack.callback(stack.enter_context(subprocess.Popen([*nginx, "-c", file])).terminate)
            wait_for((tmp_path / "nginx.pid").exists)
            client = Services(**{name: f"127.0.0.1:{number}" for name, number in ports.items()})
            yield stack.enter_context(closing(client)), replicas, dns.hosts

    return started


def test_killing_a_replica_in_mid_batch_loses_and_repeats_nothing(balanced):
    counts = np.random.default_rng(1).integers(1, 500, (60, 4, 1000)).astype("<f8")
    columns = [dict(zip(["tp", "fn", "fp", "tn"], map(bytes, chunk), strict=True)) for chunk in counts]
    chunks = [WeighTablesRequest(**chunk, skip_intervals=True) for chunk in columns]
    replies = []
    with balanced("evidence_service") as (client, (survivor, doomed), _):
        for reply in client.map(chunks, WeighTablesResponse):
            replies.append(reply)
            if len(replies) == 20:
                doomed.process.kill()
        assert 0 < len(doomed.log("call")) < len(survivor.log("call"))
    assert replies == list(Services().map(chunks, WeighTablesResponse))


def test_large_messages_and_errors_pass_as_replicas_come_and_go(balanced):
    with balanced("tests.stand_in", listed=HOSTS[:1]) as (client, (first, second), listed):
        assert ask(client, "x" * 10**7) == f"{first.process.pid} {'x' * 10**7}"
        with pytest.raises(InputError, match=r"tp\[20\]"):
            ask(client, "raise many")
        listed.append(HOSTS[1])
        wait_for(lambda: ask(client, "a") == f"{second.process.pid} a")
        for replica in (first, second):
            replica.process.kill()
        with pytest.raises(UnavailableError, match="its balancer has no replica"):
            ask(client, "a")

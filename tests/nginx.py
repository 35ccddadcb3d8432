"""Real servers on loopback, for the tests and the benchmark of downloads."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Union


class Daemon(ExitStack):
    """A server that keeps its files in `folder`, and runs until close()."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        folder.mkdir()

    def reserve_port(self) -> int:
        """The server can listen on the port, but the system gives it to nobody else."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def start(self, port: int, program: str, *arguments: Union[str, Path]) -> None:
        path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin") or program
        with open(self.folder / "output", "wb") as output:
            run = self.enter_context(subprocess.Popen([path, *arguments], cwd=self.folder,
                                                      stdout=output, stderr=output))
        self.callback(run.kill)
        while run.poll() is None:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError((self.folder / "output").read_text())


class Nginx(Daemon):
    """Serves `files` at self.http and self.https. `settings` may use {http} and {https}."""

    def __init__(self, folder: Path, files: Path, settings: str = "",
                 certified: str = "127.0.0.1") -> None:
        super().__init__(folder)
        self.port, self.tls_port = self.reserve_port(), self.reserve_port()
        self.http = f"http://127.0.0.1:{self.port}"
        self.https = f"https://127.0.0.1:{self.tls_port}"
        self.certificate = folder / "certificate.pem"
        subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-subj", "/CN=test", "-addext",
                        f"subjectAltName=IP:{certified}", "-keyout", "key.pem", "-out",
                        self.certificate], cwd=folder, check=True, capture_output=True)
        (folder / "files").symlink_to(files)
        temporary = " ".join(f"{kind}_temp_path tmp;"
                             for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; error_log stderr; events {{}}
            http {{
                {temporary}
                log_format short '$status $bytes_sent $server_port $uri $http_authorization';
                access_log log short;
                sendfile on;
                server {{
                    listen 127.0.0.1:{self.port};
                    listen 127.0.0.1:{self.tls_port} ssl;
                    ssl_certificate certificate.pem;
                    ssl_certificate_key key.pem;
                    root files;
                    location = /last {{ access_log off; return 204; }}
                    {settings.replace("{http}", self.http).replace("{https}", self.https)}
                }}
            }}""")
        self.start(self.port, "nginx", "-p", folder, "-c", folder / "nginx.conf")

    def take_log(self) -> list[list[str]]:
        """The status, bytes sent, port, path and authorization of each request since last time."""
        # nginx has one thread, so once it has answered this it has logged the requests before.
        with socket.create_connection(("127.0.0.1", self.port)) as client:
            client.sendall(b"GET /last HTTP/1.0\r\n\r\n")
            client.recv(1000)
        lines = (self.folder / "log").read_text().splitlines()
        (self.folder / "log").write_text("")
        return [line.split(" ", 4) for line in lines]

    def take_bytes_sent(self) -> int:
        """With the headers."""
        return sum(int(request[1]) for request in self.take_log())


class Proxy(Daemon):
    """tinyproxy, which makes tunnels only to the port `allowed`."""

    def __init__(self, folder: Path, allowed: int, settings: str = "") -> None:
        super().__init__(folder)
        port = self.reserve_port()
        self.url = f"http://127.0.0.1:{port}"
        (folder / "proxy.conf").write_text(
            f"Port {port}\nListen 127.0.0.1\nTimeout 60\nConnectPort {allowed}\n"
            f'LogFile "log"\nLogLevel Connect\n{settings}\n')
        self.start(port, "tinyproxy", "-d", "-c", "proxy.conf")

    def log(self) -> str:
        return (self.folder / "log").read_text()

"""A conda channel on loopback, which serves real packages and can be told to misbehave."""

import contextlib
import http.server
import ssl
import subprocess
import threading
import urllib.parse

from .stacks import tool


class _Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *arguments):
        super().__init__(*arguments, directory=tool("channel"))

    def parse_request(self):
        is_valid = super().parse_request()
        self.server.requests.append(f"{self.command} {self.path}")
        if self.server.password not in (None, self.headers.get("Authorization")):
            self.send_error(401)
            return False
        # As a proxy, it is asked for whole URLs.
        self.path = urllib.parse.urlsplit(self.path).path
        return is_valid

    def copyfile(self, source, destination):
        content = source.read()
        half = len(content) // 2
        with contextlib.suppress(OSError):
            destination.write(content[:half])
            if self.path.endswith(".conda"):
                self.server.is_halfway.set()
                self.server.may_finish.wait()
                if self.server.damages:
                    content = content[:-1] + b"!"
            destination.write(content[half:])

    def log_message(self, *arguments):
        pass


class Channel(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.damages, self.password = [], False, None
        self.is_halfway, self.may_finish = threading.Event(), threading.Event()
        self.may_finish.set()

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        self.may_finish.set()
        self.shutdown()
        self.server_close()

    def use_tls(self, folder):
        """Call it before start(). Returns the certificate of the authority that vouches for it."""
        new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        authority = ["-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem"]
        server = ["-subj", "/CN=channel", "-keyout", "key.pem", "-out", "server.pem"]
        server += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
        for words in (authority, [*server, "-addext", "basicConstraints=CA:FALSE"]):
            subprocess.run([*new, *words], cwd=folder, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem", folder / "key.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http", "https")
        return folder / "ca.pem"

    @property
    def packages(self):
        """The file name of each package that was downloaded, as often as it was."""
        wanted = [each for each in self.requests if each.startswith("GET")]
        return [each.rpartition("/")[2] for each in wanted if each.endswith((".conda", ".tar.bz2"))]

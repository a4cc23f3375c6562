"""A TCP port on loopback in front of a server's Unix socket, whose connections can be made to go silent."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, path):
        self._path = str(path)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._peers = [self._listener], {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        for each in self._sockets:
            each.close()

    def go_silent(self):
        """The present connections stay open and pass nothing on. New ones work."""
        self._peers = {}

    def _serve(self):
        while not self._closing.is_set():
            for ready in select.select([self._listener, *self._peers], [], [], 0.05)[0]:
                if ready is self._listener:
                    self._accept()
                elif peer := self._peers.get(ready):
                    self._pass_on(ready, peer)

    def _accept(self):
        client, server = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
        self._sockets += [client, server]
        server.connect(self._path)
        self._peers |= {client: server, server: client}

    def _pass_on(self, sender, receiver):
        with suppress(OSError):
            if data := sender.recv(1 << 16):
                receiver.sendall(data)
                return
        for each in (sender, receiver):
            self._peers.pop(each, None)
            each.close()

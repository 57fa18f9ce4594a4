"""The binary's token command inside Fabric: prints the token that the notebook serves over a socket."""

import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        connection.sendall(os.environ["LAKETUNE_TOKEN_AUDIENCE"].encode() + b"\n")
        token = connection.makefile().read()
    print(token)
    sys.exit(0 if token else 1)

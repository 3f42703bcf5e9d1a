"""The embedded Prefect server's own process. Its argument is the descriptor of a listening socket.

Prefect's launcher would make the job's process import the whole server first, for over a second.
"""

import gc
import socket
import sys


def serve(descriptor: int) -> None:
    # Imports make millions of objects that stay, and collecting among them only costs time.
    gc.set_threshold(200_000)
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
    server.run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    serve(int(sys.argv[1]))

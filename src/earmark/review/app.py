"""The routes. Everything lies under the token, and songs are asked for by id."""

import json
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from earmark.errors import Missing, UserError
from earmark.review import media
from earmark.review.calls import CALLS
from earmark.review.guard import Guard
from earmark.review.state import Session

PAGE = Path(__file__).with_name("static")
SHARED = Path(__file__).parents[1] / "report" / "static"
MAX_REQUEST_BYTES = 16 * 2**20
_ARGUMENTS = TypeAdapter(dict[str, object])


def make_app(session: Session, token: str, port: int, scratch: Path) -> ASGIApp:
    """Return the app for a server on `port`. Converted songs go to the folder `scratch`."""
    converter = media.Converter(scratch)

    async def call(request: Request) -> Response:
        if (function := CALLS.get(request.path_params["name"])) is None:
            raise Missing("there is no such call")
        arguments = await _arguments(request)

        def locked() -> Response:
            with session.lock:
                return _json(function(session, **arguments))

        return await run_in_threadpool(locked)

    def audio(request: Request) -> Response:
        path = session.song(request.path_params["song"]).path
        if not (path and Path(path).is_file()):
            raise Missing("the song's file is missing")
        if "converted" in request.query_params:
            return FileResponse(converter.converted(path), media_type="audio/flac")
        return FileResponse(path, media_type=media.media_type(path))

    def cover(request: Request) -> Response:
        jpeg = media.thumbnail(session.song(request.path_params["song"]), large="large" in request.query_params)
        return Response(jpeg, headers={"Cache-Control": "private, max-age=3600"}, media_type="image/jpeg")

    routes = [
        Route("/api/{name}", call, methods=["POST"]),
        Route("/audio/{song}", audio),
        Route("/cover/{song}", cover),
        Mount("/shared", StaticFiles(directory=SHARED)),
        Mount("/", StaticFiles(directory=PAGE, html=True)),
    ]
    statuses = {UserError: 400, ValidationError: 400, Missing: 404, OSError: 500}
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        exception_handlers={kind: partial(_refusal, status) for kind, status in statuses.items()},
    )
    return Guard(app, token, port)


async def _arguments(request: Request) -> dict[str, object]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise UserError(f"that is more than the limit of {MAX_REQUEST_BYTES >> 20} MB")
    return _ARGUMENTS.validate_json(body or b"{}")


def _refusal(status: int, _: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return _json({"error": f"{'.'.join(map(str, fault['loc'])) or 'the request'}: {fault['msg']}"}, status)
    return _json({"error": str(error)}, status)


def _json(content: object, status: int = 200) -> Response:
    """Starlette's own would fail on a name that is not valid Unicode."""
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")

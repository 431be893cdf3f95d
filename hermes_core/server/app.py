"""Puts the API, the console and the guard together."""

from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from hermes_core import __version__
from hermes_core.server.errors import handle_errors
from hermes_core.server.gateway import Gateway
from hermes_core.server.guard import Access, Guard
from hermes_core.server.models import Problem
from hermes_core.server.routes import commands, files, jobs, ports, sessions, settings, snapshots

_CONSOLE = Path(__file__).with_name("console")


def create_app(gateway: Gateway, access: Access) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a CDN, so they stay off.
    app = FastAPI(title="Hermes Terminal", version=__version__, docs_url=None, redoc_url=None)
    app.state.gateway = gateway
    app.add_middleware(Guard, access=access)
    handle_errors(app)

    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # describes the token; the guard checks it
        responses={"default": {"model": Problem, "description": "The cause and the remedy."}},
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (sessions, commands, files, jobs, ports, snapshots, settings):
        api.include_router(module.router)
    app.include_router(api)

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(_CONSOLE / "index.html")

    app.mount("/console", StaticFiles(directory=_CONSOLE))
    return app

"""The page's requests. A picture is asked for by its number, so no request holds a path."""

from __future__ import annotations

from functools import partial
from typing import Literal

from flask import Flask, Response, render_template, request
from pydantic import BaseModel, ConfigDict
from werkzeug.exceptions import HTTPException

from phier.core.errors import PhierError, RegionError, RequestError
from phier.core.instance import Box
from phier.core.query import Fact, Term, parse_query, parse_term
from phier.core.settings import validate
from phier.labelling.description import Json, as_sent, describe
from phier.labelling.guard import guard
from phier.labelling.order import draw, is_open, rank
from phier.labelling.store import ChangedElsewhereError, Mark, Store
from phier.labelling.worker import Worker
from phier.learning.certification.bounds import check_share
from phier.predicates.vocabulary import check_learnable

MAX_REQUEST_BYTES = 1_000_000


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Listing(_Body):
    name: str  # a query, or an object
    erase: int | None = None  # with its labels, if they are this many


class _Change(_Body):
    aside: bool = False  # whether a picture that gets its first label is kept from lessons


class _Marking(_Change):
    query: str
    mark: Mark
    was: Mark  # what the page showed. If that is no longer so, nothing is saved.


class _Boxing(_Change):
    name: str
    boxes: list[Box] | None
    was: list[Box] | None


class _Certifying(_Body):
    wrong_true: float


class _Next(_Body):
    order: Literal["useful", "aside", "all", "labelled"]
    after: int = 0
    backwards: bool = False
    passed: list[int] = []  # in the order in which they were left
    thing: str | None = None  # that is being boxed


def make_app(store: Store, worker: Worker, token: str) -> Flask:
    app = Flask(__name__, static_folder="page", template_folder="page")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    guard(app, token)

    @app.errorhandler(PhierError)
    @app.errorhandler(OSError)
    @app.errorhandler(HTTPException)
    def refuse(error: Exception) -> tuple[Json | str, int]:
        if isinstance(error, HTTPException):
            text, code = error.description, error.code or 500
        else:
            text, code = str(error), 409 if isinstance(error, ChangedElsewhereError) else 400
        is_opened = "text/html" in request.headers.get("Accept", "")  # by a person, and not by the page's script
        return render_template("refusal.html", text=text) if is_opened else {"error": text}, code

    @app.get("/")
    def page() -> str:
        return render_template("index.html", token=token)

    @app.get("/pictures/<int:number>.jpg")
    def image(number: int) -> Response:
        return Response(as_sent(store.picture(number), whole="whole" in request.args).jpeg, mimetype="image/jpeg")

    @app.get("/pictures/<int:number>")
    def picture(number: int) -> Json:
        return describe(store, worker, number)

    @app.post("/pictures/<int:number>/mark")
    def mark(number: int) -> Json:
        body = validate(_Marking, request.json, "the request", RequestError)
        fact = _positive(body.query)
        if body.aside and body.mark in ("true", "false"):
            store.set_aside(number)
        store.set_mark(number, fact, body.mark, body.was)
        return picture(number)

    @app.post("/pictures/<int:number>/boxes")
    def boxes(number: int) -> Json:
        body = validate(_Boxing, request.json, "the request", RequestError)
        for x0, y0, x1, y1 in {*(body.boxes or ())} - {*(body.was or ())}:
            width, height, _ = as_sent(store.picture(number))
            if not (x0 < x1 and y0 < y1 and x0 < width and y0 < height and min(x1, y1) > 0):
                raise RegionError("the box is empty or outside the picture", width, height)
        name = _plain(body.name)
        if body.aside and body.boxes is not None:
            store.set_aside(number)
        store.set_boxes(number, name, body.boxes, body.was)
        return picture(number)

    @app.post("/next")
    def following() -> Json:
        body = validate(_Next, request.json, "the request", RequestError)
        pictures, queries = store.pictures(), store.queries()
        if body.order in ("useful", "aside"):
            choose = partial(rank, guesses=worker.answers) if body.order == "useful" else draw
            best, copies = choose(
                pictures.values(), queries, thumbnails=worker.thumbnails, passed={*body.passed}, thing=body.thing
            )
            if best:
                return {"number": best[0].number}
            left = [one for one in body.passed if one in pictures and is_open(pictures[one], queries, body.thing)]
            return {"number": left[0] if left else None, "left": len(left), "copies": copies}
        numbers = [one.number for one in pictures.values() if body.order == "all" or one.is_told]
        if body.backwards:
            numbers.reverse()
        ahead = [one for one in numbers if (one < body.after if body.backwards else one > body.after)]
        return {"number": next(iter(ahead or numbers), None), "around": not ahead}

    @app.route("/queries", methods=["POST", "DELETE"])
    def queries() -> Json:
        body = validate(_Listing, request.json, "the request", RequestError)
        if request.method == "POST":
            store.add_query(fact := learnable(body.name))
        else:
            store.drop_query(fact := _positive(body.name), body.erase)
        return {"name": str(fact)}

    @app.route("/objects", methods=["POST", "DELETE"])
    def objects() -> Json:
        body = validate(_Listing, request.json, "the request", RequestError)
        if request.method == "POST":
            store.add_object(name := _plain(body.name))
        else:
            store.drop_object(name := body.name, body.erase)
        return {"name": name}

    @app.route("/teach", methods=["GET", "POST"])
    def teach() -> Json:
        if request.method == "POST":
            worker.start("teach")
        return worker.jobs["teach"] | {
            "current": worker.is_current("teach"),
            "teaching_folder": store.in_teaching_folder,
        }

    @app.route("/certify", methods=["GET", "POST"])
    def certify() -> Json:
        if request.method == "POST":
            check_share(share := validate(_Certifying, request.json, "the request", RequestError).wrong_true)
            worker.share = share
            if not worker.is_current("certify"):
                worker.start("certify")
        return worker.jobs["certify"] | {"wrong_true": worker.share}

    return app


def learnable(query: str) -> Fact:
    check_learnable([fact := _positive(query)])
    return fact


def _positive(text: str) -> Fact:
    if (query := parse_query(text)).negated:
        raise RequestError(f"label {query.fact} itself, without `not`")
    return query.fact


def _plain(text: str) -> str:
    if (name := parse_term(text)) != (kind := Term.of(name).name):
        raise RequestError(f"name the object plainly, as {kind}, and box each one that you see")
    return name

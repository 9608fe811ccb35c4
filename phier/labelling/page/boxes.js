// Boxes on the picture, solid if they are the user's and else dashed, and drawing one by pointer or by keys.
"use strict";

const COLOURS = 6; // that the style sheet has
const GRIP = 10; // screen pixels around a corner that take hold of it
let draft = null; // a box that is being dragged, or moved with the keys
let original = null; // the box that it was made from, if any
let drag = null; // while the pointer is down: the point that stays, and whether the picture is being moved

const colourOf = (index) => `colour-${index % COLOURS}`;
const corners = ([x0, y0, x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
const within = (value, axis) => Math.round(clamp(value, 0, shown.size[axis]));
const editable = (one = chosenObject()) => (one ? [offers(one)[0] ?? pickedOf(one), pickedOf(one)].filter(Boolean) : []);

function boxShape(name, box, kind, hasGrips) {
  const [x0, y0, x1, y1] = box;
  const size = 14 * pixel();
  const y = kind.startsWith("own") ? Math.min(y1 + size, shown.size[1] - size / 3) : Math.max(y0 - size / 3, size);
  return make(
    "g",
    { class: kind },
    make("rect", { x: x0, y: y0, width: x1 - x0, height: y1 - y0 }),
    make("text", { x: Math.max(x0, 0) + size / 4, y, "font-size": size }, name),
    ...(hasGrips ? corners(box) : []).map(([cx, cy]) => make("circle", { cx, cy, r: 4 * pixel() })),
  );
}

function drawBoxes() {
  const shapes = shown.objects.flatMap((one, index) => {
    const own = [...(one.boxes ?? []), ...(draft && one.name === chosen ? [draft] : [])];
    const gripped = one.name !== chosen ? [] : draft ? [draft] : editable();
    const kinds = { found: offers(one).length ? offers(one) : undecided(one, one.found), own };
    return Object.entries(kinds).flatMap(([kind, boxes]) =>
      boxes
        .filter((box) => !draft || box !== original)
        .map((box) => boxShape(one.name, box, `${kind} ${colourOf(index)}`, gripped.includes(box))),
    );
  });
  refill($("boxes"), shown.unreadable ? [] : shapes);
  $("box-help").textContent = helpText(chosenObject());
}

function canDraw() {
  if (!chosen) warn("Add an object first.");
  return chosen && !shown.unreadable;
}

$("canvas").onpointerdown = (event) => {
  const pans = Boolean(event.button || event.shiftKey);
  if (!shown || !(pans || canDraw())) return;
  const [x, y] = pointOf(event);
  const grips = editable().flatMap((box) => corners(box).map((corner, at, all) => ({ box, corner, across: all[(at + 2) % 4] })));
  const held = !pans && grips.find(({ corner: [cx, cy] }) => Math.hypot(cx - x, cy - y) <= GRIP * pixel());
  [drag, original, draft] = [{ anchor: held ? held.across : [x, y], pans }, held ? held.box : null, null];
  $("canvas").setPointerCapture(event.pointerId);
};

$("canvas").onpointermove = (event) => {
  if (!drag) return;
  if (drag.pans) return holdUnder(event, drag.anchor);
  const [[x, y], [ax, ay]] = [pointOf(event).map(within), drag.anchor.map(within)];
  draft = [Math.min(x, ax), Math.min(y, ay), Math.max(x, ax), Math.max(y, ay)];
  drawBoxes();
};

$("canvas").onpointerup = (event) => {
  if (drag && draft && Math.min(draft[2] - draft[0], draft[3] - draft[1]) >= Math.max(4 * pixel(), 1)) addBox(draft, original);
  else if (drag && !drag.pans) {
    const [x, y] = pointOf(event);
    const under = chosenObject().boxes?.filter(([x0, y0, x1, y1]) => x0 <= x && x <= x1 && y0 <= y && y <= y1);
    picked = under?.sort((box, other) => area(box) - area(other))[0] ?? picked;
  }
  if (drag) dropDraft();
};

function dropDraft() {
  draft = drag = null;
  drawBoxes();
}
$("canvas").onpointercancel = dropDraft;
$("canvas").oncontextmenu = (event) => event.preventDefault();

function startDraft(afresh) {
  if (!canDraw()) return;
  original = afresh ? null : editable()[0];
  const middle = [-0.1, -0.1, 0.1, 0.1].map((share, at) => centre[at % 2] + (share * shown.size[at % 2]) / zoom);
  draft = (original ?? middle).map((value, at) => within(value, at % 2));
  goTo("objects");
}

function draftKey(event) {
  const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] }[event.key];
  if (event.key === "Enter") addBox(draft, original);
  if (["Enter", "Escape"].includes(event.key)) dropDraft();
  else if (move) {
    const [axis, sign] = move;
    const [low, high] = [draft[axis], draft[axis + 2]];
    const stride = Math.min(sign * Math.ceil(shown.size[axis] / 100 / zoom), shown.size[axis] - high);
    if (event.shiftKey) draft[axis + 2] = Math.max(high + stride, low + 1);
    else [draft[axis], draft[axis + 2]] = [low, high].map((value) => value + Math.max(stride, -low));
    zoomBy(1);
  } else return;
  event.preventDefault();
}

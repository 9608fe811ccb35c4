// What each key and button does, and the start.
"use strict";

const PAUSE_MS = 1000; // a key that follows another sooner is typed on, without waiting for the screen
let lastKeyTime = 0;
let isTypingOn = false;

const ZOOM_KEYS = { "+": () => zoomBy(2), "=": () => zoomBy(2), "-": () => zoomBy(0.5), 0: () => zoomBy(0) };
const KEYS = {
  ...ZOOM_KEYS,
  o: nextObject,
  y: acceptOffer,
  x: rejectOffer,
  n: () => withObject((one) => saveBoxes(one, [])),
  b: (event) => startDraft(event.shiftKey),
  p: pickNext,
  delete: removeBox,
  backspace: removeBox,
  t: () => markQuery("true"),
  f: () => markQuery("false"),
  s: () => markQuery("skip"),
  a: () => markQuery("guess"),
  c: () => markQuery(null),
  q: () => $("predicate").focus(),
  arrowup: () => inTurn(() => choose(current - 1)),
  arrowdown: () => inTurn(() => choose(current + 1)),
  arrowleft: () => move(back),
  arrowright: () => move(next),
  u: () => inTurn(undo),
  l: () => inTurn(teach),
  r: () => move(setAside),
  v: () => inTurn(certify),
};
const BUTTONS = {
  back: KEYS.arrowleft,
  next: KEYS.arrowright,
  undo: KEYS.u,
  teach: KEYS.l,
  certify: KEYS.v,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  "accept-box": KEYS.y,
  "reject-box": KEYS.x,
  "no-box": KEYS.n,
  "remove-box": KEYS.delete,
  "to-objects": () => goTo("objects"),
  "to-facts": () => goTo("facts"),
  "last-lesson": () => $("lesson").showModal(),
  "last-promise": () => $("promise").showModal(),
};

function move(action) {
  inTurn(() => {
    tell("");
    return action();
  });
}

document.onkeydown = (event) => {
  const key = event.key?.toLowerCase();
  if (!shown || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input")) {
    if (key === "escape") event.target.blur();
    return;
  }
  if (draft && !Object.hasOwn(ZOOM_KEYS, key)) return draftKey(event);
  const held = event.ctrlKey || event.metaKey || event.altKey;
  const action = held ? key === "z" && !event.shiftKey && KEYS.u : Object.hasOwn(KEYS, key) && KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (event.repeat && (waiting || !key.startsWith("arrow"))) return; // a key that is held down labels nothing
  [isTypingOn, lastKeyTime] = [Date.now() - lastKeyTime < PAUSE_MS, Date.now()];
  action(event);
};

for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = () => shown && action();
$("share").onchange = KEYS.v;
$("order").onchange = () => {
  $("order").blur(); // or it would take letters for a choice
  if (shown) draw();
};

function onSubmit(id, action) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

onSubmit("go", () => {
  const number = $("number").valueAsNumber;
  $("number").blur();
  move(() => visit(number));
});

onSubmit("add-query", () => {
  const [predicate, objects] = [$("predicate").value.trim(), $("arguments").value.trim()];
  if (predicate.includes("(")) addQuery(predicate);
  else if (objects) addQuery(`${predicate}(${objects})`);
  else $("arguments").focus();
});

onSubmit("add-object", () => addObject($("object").value));

window.onresize = () => shown && drawBoxes();
inTurn(start);

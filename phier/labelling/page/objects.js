// The picture's objects. The user's boxes of a name are all that there are of it; other boxes are only offered.
"use strict";

const ALIKE = 0.5; // the overlap from which two boxes are of one object
const rejected = new Set(); // by `offerKey`
let chosen = null; // the name that the keys and the pointer box
let picked = null; // the user's box of it that has grips; the last one, if this is none of them
let settled = []; // the names that had their boxes when the picture came. Nothing is offered for those.

const chosenObject = () => shown.objects.find((one) => one.name === chosen);
const pickedOf = (one) => (one.boxes?.includes(picked) ? picked : one.boxes?.at(-1));
const offerKey = (one, box) => `${shown.number} ${one.name} ${box}`;
const picturesLacking = (one) => Math.max(shown.dataset.enough_boxed - one.count, 0);
const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);

function areAlike(box, other) {
  const shared = area(box.map((value, at) => (at < 2 ? Math.max : Math.min)(value, other[at])));
  return shared / (area(box) + area(other) - shared) > ALIKE;
}

// The boxes that are neither rejected nor like one of the user's.
function undecided(one, boxes) {
  return boxes.filter((box) => !rejected.has(offerKey(one, box)) && !one.boxes?.some((own) => areAlike(own, box)));
}

// Those of a nearby frame come first, since the user vouched for them.
function offers(one) {
  return settled.includes(one.name) || one.boxes?.length === 0 ? [] : undecided(one, [...one.nearby, ...one.found]);
}

function beginBoxing(isNew) {
  const known = shown.objects.filter((one) => one.boxes).map((one) => one.name);
  settled = known.filter((name) => isNew || settled.includes(name));
  if (!chosenObject()) chosen = (shown.objects.find(picturesLacking) ?? shown.objects[0])?.name ?? null;
}

function chooseObject(name) {
  [chosen, draft] = [shown.objects.some((one) => one.name === name) ? name : chosen, null];
  goTo("objects");
}

function nextObject() {
  const names = shown.objects.map((one) => one.name);
  chooseObject(names[(names.indexOf(chosen) + (step === "objects")) % names.length]);
}

function pickNext() {
  const one = chosenObject();
  if (one?.boxes) picked = one.boxes[(one.boxes.indexOf(pickedOf(one)) + 1) % one.boxes.length];
  goTo("objects");
}

function addObject(typed) {
  inTurn(async () => chooseObject(await add("objects", typed, "add-object")));
}

// Runs `action` in turn with the chosen object, and with the offers that were on the screen at the key.
function withObject(action) {
  const [seen, one] = [shown, chosenObject()];
  const offered = one ? offers(one) : [];
  inTurn(() => {
    if (shown !== seen) throw tooEarly();
    if (!one) throw new Error("add an object first");
    if (shown.unreadable) throw new Error("this picture cannot be read. Press S to skip it");
    goTo("objects");
    return action(one, offers(one).find((box) => offered.some((other) => `${other}` === `${box}`)));
  });
}

async function saveBoxes(one, boxes) {
  await change(one, "boxes", boxes);
  const what = boxes?.length ? `has ${boxes.length} of ${one.name}` : boxes ? `has no ${one.name}` : `says nothing of ${one.name}`;
  tell(`Saved: picture ${shown.number} ${what}.`);
}

// A box takes the place of `old`, the user's box or the offer that it was made from. One that was drawn afresh takes
// the place of those that it is like.
function addBox(box, old) {
  withObject(async (one) => {
    picked = box;
    await saveBoxes(one, [...(one.boxes ?? []).filter((own) => (old ? own !== old : !areAlike(own, box))), box]);
    if (old) reject(one, old);
  });
}

function reject(one, box) {
  rejected.add(offerKey(one, box));
  draw();
}

function acceptOffer() {
  withObject((one, offer) => {
    if (!offer) throw new Error(`no box of ${one.name} is offered. Drag one around it, or press N if there is none`);
    return saveBoxes(one, [...(one.boxes ?? []), (picked = offer.map(Math.round))]);
  });
}

function rejectOffer() {
  withObject((one, offer) => {
    if (!offer) throw new Error(`no box of ${one.name} is offered. Del removes one of your own`);
    reject(one, offer);
    tell(one.boxes || offers(one).length ? "" : `Now drag a box around ${one.name}, or press N if there is none.`);
  });
}

function removeBox() {
  withObject((one) => {
    const others = one.boxes?.filter((box) => box !== pickedOf(one));
    return saveBoxes(one, others?.length ? others : null);
  });
}

function stateText(one) {
  if (one.boxes) return ` · ${one.boxes.length || "none"} here`;
  return offers(one).length ? ` · ${offers(one).length} offered` : shown.guessing ? "" : " · not found";
}

function helpText(one) {
  if (!one) return "";
  if (draft && !drag) return "Arrows move the box, and Shift with arrows sizes it. Enter saves it, Esc drops it.";
  if (offers(one).length) return `Does the dashed box fit one ${one.name}? If it nearly does, drag a corner.`;
  if (one.boxes) return `Box every ${one.name} that you see. Then O takes the next object, and → the next picture.`;
  return `Drag a box around each ${one.name}, or press N if there is none. Scroll to zoom.`;
}

function drawObjects() {
  const chips = shown.objects.map((one, index) => {
    const chip = { class: colourOf(index), "aria-pressed": one.name === chosen, onclick: () => chooseObject(one.name) };
    const drop = { class: "small", "aria-label": `Remove ${one.name}`, onclick: () => remove("objects", one.name, one.labels) };
    return make("span", {}, make("button", chip, one.name, stateText(one)), !one.in_query && make("button", drop, "×"));
  });
  refill($("objects"), chips);
  const one = chosenObject();
  $("accept-box").disabled = $("reject-box").disabled = !one || !offers(one).length;
  $("remove-box").disabled = !one?.boxes;
  const lacking = shown.objects.filter(picturesLacking);
  const first = lacking.includes(one) ? one : lacking[0];
  const others = lacking.length > 1 ? `, and then ${counted(lacking.length - 1, "other object")}` : "";
  const need = first && `Box ${first.name} in ${counted(picturesLacking(first), "more picture")}${others}.`;
  sayNeed("objects", one ? need : "Add each thing that the robot must find.", "Enough. Label the facts next.");
  drawBoxes();
}

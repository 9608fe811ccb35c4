// The picture on show, moving between pictures, and saving and undoing changes to them.
"use strict";

const POLL_MS = 300;
// The picture as the server described it. Its marks and boxes are what the user has seen, so only the user's own
// changes go into it. Anything else that changes them comes as a new `shown`.
let shown = null;
let step = null; // "objects" or "facts": what the user did last, and so what the next picture is chosen for
let polling = null;
const trail = []; // the pictures that this tab has left, for Back
const passed = new Set(); // those that it left by Next, the earliest first
let passedFor = ""; // the order, and the object that was being boxed then
const undoable = []; // for each change, the request that takes it back

function draw() {
  const { path, pictures, labelled } = shown.dataset;
  $("total").textContent = `of ${pictures} · ${labelled} labelled`;
  const split = ["val", "test"].includes(shown.split) ? ` (marked ${shown.split}, so it is not learned from)` : "";
  $("caption").textContent = `${shown.name}${split} in ${path}`;
  $("undo").disabled = !undoable.length;
  for (const name of ["objects", "facts"]) $(`${name}-step`).ariaCurrent = step === name ? "step" : null;
  drawObjects();
  drawQueries();
  drawTeaching();
  drawCertifying();
}

function goTo(name) {
  step = name;
  draw();
}

// Takes the guesses and the counts from a later description.
function hear({ queries, objects, split, guessing, model, dataset }) {
  Object.assign(shown, { split, guessing, model, dataset });
  for (const one of shown.queries) Object.assign(one, queries.find((other) => other.query === one.query), { mark: one.mark });
  for (const one of shown.objects) Object.assign(one, objects.find((other) => other.name === one.name), { boxes: one.boxes });
  draw();
  clearTimeout(polling);
  polling = setTimeout(() => shown.guessing && askForNews(), POLL_MS);
}

async function askForNews() {
  const last = polling;
  const picture = await call(`pictures/${shown.number}`).catch(() => null);
  if (picture && polling === last) hear(picture); // unless something newer was heard meanwhile
}

// The picture and its queries change together.
async function show(number) {
  const photo = make("image", { id: "photo", href: address(`pictures/${number}.jpg`) });
  const [picture, isDecoded] = await Promise.all([call(`pictures/${number}`), photo.decode().then(() => true, () => false)]);
  if (!isDecoded && !picture.unreadable) throw new Error(`picture ${number} did not arrive. Try again`);
  const isNew = number !== shown?.number || picture.unreadable !== shown.unreadable;
  [shown, draft, drag] = [picture, null, null];
  if (isNew) {
    for (const [axis, name] of ["width", "height"].entries()) photo.setAttribute(name, shown.size[axis]);
    $("photo").replaceWith(photo);
    $("unreadable").hidden = !shown.unreadable;
    $("unreadable").textContent = `This picture cannot be read. Press S to skip it.\n\n${shown.unreadable}.`;
    $("number").value = number;
    history.replaceState(null, "", `#${number}`);
    current = shown.queries.findIndex((one) => !one.mark);
    look(1, [0, 0]);
  }
  beginBoxing(isNew);
  step ??= !shown.dataset.labelled && shown.objects.some(picturesLacking) ? "objects" : "facts";
  hear(picture);
  if (step === "facts") choose(current);
}

async function visit(number) {
  const left = shown?.number;
  await show(number);
  if (left && left !== number) trail.push(left);
}

async function next() {
  const [order, after, thing] = [$("order").value, shown?.number ?? 0, step === "objects" ? chosen : null];
  if (`${order} ${thing}` !== passedFor) passed.clear();
  passedFor = `${order} ${thing}`;
  passed.delete(after);
  passed.add(after);
  const { number, around, left, copies } = await call("next", { order, after, thing, passed: [...passed] });
  if (number && number !== after) await visit(number);
  if (around) tellAlso(number ? "That was the last one. This is the first." : "No picture is labelled yet.");
  else if (left) tellAlso(`You have seen all that differ. ${counted(left, "picture")} of those still to ${thing ? `box ${thing} in` : "label"}.`);
  else if (!number && thing) tellAlso(`No picture is left to box ${thing} in${butFor(copies)}. Press O for another object, or label the facts.`);
  else if (!number && isSettingAside()) tellAlso(`No picture is left to set aside${butFor(copies)}. Press Certify, or record more.`);
  else if (!number) {
    const isEnough = (shown?.queries ?? []).every((one) => !labelsLacking(one).length);
    const advice = isEnough ? "Press Teach" : "Some labels are still too few: record more variety";
    tellAlso(`No picture is left to label${butFor(copies)}. ${advice}, or choose "All, in order".`);
  }
}

const butFor = (copies) => (copies ? `, but for ${copies} that look like ones you have seen` : "");

async function back() {
  const [order, after] = [$("order").value, shown.number];
  const { number, around } = ["useful", "aside"].includes(order) ? { number: trail.pop() } : await call("next", { order, after, backwards: true });
  if (!number) return tell("This is the first one.");
  passed.delete(after);
  await show(number);
  if (around) tell("That was the first one. This is the last.");
}

const tooEarly = () => new Error(`that came before picture ${shown.number} was on the screen, so it was not saved`);

// `kind` is "mark" or "boxes". The server refuses the change if `was` is no longer so.
async function send(number, kind, subject, value, was) {
  try {
    return await call(`pictures/${number}/${kind}`, { ...subject, [kind]: value, was, aside: isSettingAside() });
  } catch (error) {
    if (error.conflict) await show(number);
    throw error;
  }
}

// `one` is a query or an object of `shown`.
async function change(one, kind, value) {
  const [subject, was] = [kind === "mark" ? { query: one.query } : { name: one.name }, one[kind]];
  const picture = await send(shown.number, kind, subject, value, was);
  if (JSON.stringify(value) !== JSON.stringify(was)) undoable.push([shown.number, kind, subject, was, value]);
  one[kind] = value;
  hear(picture);
}

async function undo() {
  if (!undoable.length) return tell("There is nothing to undo.");
  const [number, , subject] = undoable.at(-1);
  try {
    await send(...undoable.at(-1));
  } catch (error) {
    if (error.conflict) undoable.pop();
    throw error;
  }
  undoable.pop();
  await show(number);
  if (subject.query) choose(shown.queries.findIndex((one) => one.query === subject.query));
  else chooseObject(subject.name);
  tell(`Undone: ${subject.query ?? `the boxes of ${subject.name}`}.`);
}

// `list` is "queries" or "objects". Gives the name as it is saved.
async function add(list, typed, form) {
  const { name } = await call(list, { name: typed });
  $(form).reset();
  document.activeElement.blur();
  await show(shown.number);
  tell(`Added ${name}.`);
  return name;
}

// Takes a query or an object off its list. Whether its labels go too is asked first.
function remove(list, name, labels) {
  const pictures = counted(labels, "picture");
  const finish = (erase) => {
    $("removal").close();
    inTurn(async () => {
      await call(list, { name, erase }, "DELETE").finally(() => show(shown.number));
      tell(erase === null ? `${name} is no longer asked, and stays in ${pictures}.` : `Removed ${name}.`);
    });
  };
  if (!labels) return finish(0);
  $("removal-title").textContent = `${name} is labelled in ${pictures}`;
  [$("keep").onclick, $("erase").onclick] = [() => finish(null), () => finish(labels)];
  $("removal").showModal();
}

async function start() {
  const number = Number(location.hash.slice(1));
  await (number ? show(number).catch(next) : next());
  if (!shown) {
    $("order").value = "all";
    await next();
    tell("Every picture is labelled. Press → to go through them, and T or F to correct one.");
  }
  report(await call("teach"));
  reportPromise(await call("certify"));
}

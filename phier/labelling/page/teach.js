// The Teach button: progress, and then what came of it.
"use strict";

let following = null;
let lastLesson = {}; // as the server told of it, which a reload asks again

async function teach() {
  const last = await call("teach");
  report(last.current ? last : await call("teach", {}));
  $("lesson").showModal();
}

async function follow() {
  report(await call("teach").catch((error) => ({ error: error.message })));
  if (lastLesson.error) warn(sentence(lastLesson.error));
  if (!lastLesson.model) return;
  tell("Taught. The guesses now come from the new model.");
  askForNews();
}

// Beside a step's heading: what it still needs, or else what comes next.
function sayNeed(name, need, done) {
  Object.assign($(`${name}-need`), { textContent: need || done, className: need ? "hint" : "hint good" });
}

function drawTeaching() {
  const isReady = shown.queries.some((one) => !labelsLacking(one).length) || shown.objects.some((one) => !picturesLacking(one));
  $("last-lesson").hidden = !lastLesson.model;
  if (lastLesson.stage) sayNeed("teach", `${lastLesson.stage}…`);
  else if (lastLesson.model) sayNeed("teach", "", `Made ${lastLesson.model.split("/").slice(-2).join("/")}. Certify next.`);
  else sayNeed("teach", !isReady && "Needs enough boxes or labels first.", "Press L.");
}

const warningOf = (text) => make("p", { class: "bad" }, `Warning: ${text}.`);

function tableOf(rows) {
  const row = (cells, at) => make("tr", {}, ...cells.map((cell) => make(at ? "td" : "th", {}, `${cell ?? ""}`)));
  return make("table", {}, ...rows.map(row));
}

// What a dialog shows of a job that has no result.
function unfinished({ stage, done, error }) {
  if (!stage) return [error && make("p", { class: "bad" }, sentence(error))];
  return [make("p", {}, `${stage}…`), make("progress", { value: done }), make("p", { class: "hint" }, "You can close this and go on labelling.")];
}

function tallyText({ right, unknown, wrong, wrong_true: wrongTrue }) {
  const parts = [`${right} of ${right + unknown + wrong} right`, unknown && `${unknown} UNKNOWN`, wrong && `${wrong} wrong`];
  return parts.filter(Boolean).join(", ") + (wrongTrue ? ` (${wrongTrue} wrongly TRUE)` : "");
}

function verdict(queries) {
  const sum = (side, key) => queries.reduce((total, row) => total + row[side][key], 0);
  const [gained, mended] = [sum(2, "right") - sum(1, "right"), sum(1, "wrong") - sum(2, "wrong")];
  if (!gained && !mended) return ["", "The new model is no better and no worse than the old one."];
  if (gained >= 0 && mended >= 0) return ["good", "The new model is better."];
  if (gained <= 0 && mended <= 0) return ["bad", "The new model is worse. Check the labels, and add pictures."];
  return ["", gained > 0 ? "The new model is right more often, but also wrong more often." : "The new model is wrong less often, but says UNKNOWN more."];
}

function comparison(lesson) {
  if (!lesson.queries.length) return [];
  const [mood, text] = verdict(lesson.queries);
  const how = lesson.on_val
    ? "It was checked on the pictures that are marked val, which it did not learn from."
    : "To check it, it was taught again with some pictures left out in turn, and asked about those.";
  const rows = lesson.queries.map(([query, before, after]) => [query, tallyText(before), tallyText(after)]);
  return [
    make("h2", { class: mood }, text),
    make("p", {}, `It learned from ${counted(lesson.learned_from, "picture")}. ${how}`),
    tableOf([["On pictures not learned from", "Before", "After"], ...rows]),
  ];
}

function missButton(miss) {
  const onclick = () => {
    $("lesson").close();
    inTurn(async () => {
      await visit(miss.picture);
      choose(shown.queries.findIndex((one) => one.query === miss.query));
    });
  };
  return make(
    "button",
    { onclick, title: miss.reason },
    make("img", { src: address(`pictures/${miss.picture}.jpg`), alt: `Picture ${miss.picture}`, loading: "lazy" }),
    make("b", {}, miss.query),
    make("span", { class: miss.answer === "UNKNOWN" ? "" : "bad" }, `You: ${miss.label}. Model: ${miss.answer}`),
  );
}

function report(lesson) {
  lastLesson = lesson;
  drawTeaching();
  clearTimeout(following);
  if (lesson.stage) following = setTimeout(follow, POLL_MS);
  if (!lesson.model) return refill($("report"), unfinished(lesson));
  const found = ([name, pictures, before, after]) => `${name} was found in ${before} of its ${counted(pictures, "picture")}, and now in ${after}.`;
  const node = "The running node is not changed. If it was started with teaching:=true, have it learn from these labels:";
  const adapt = 'ros2 action send_goal /phier/adapt phier_ros/action/Adapt "{}"';
  refill($("report"), [
    ...comparison(lesson),
    ...lesson.objects.map((one) => make("p", {}, found(one))),
    ...lesson.warnings.map(warningOf),
    make("h2", {}, "Serve the new model"),
    make("code", { id: "launch" }, lesson.launch),
    ...(lesson.teaching_folder ? [make("p", {}, node), make("code", {}, adapt)] : []),
    lesson.misses.length && make("h2", {}, "Still wrong or UNKNOWN. Open one to check its label and its boxes."),
    make("div", { id: "misses" }, ...lesson.misses.map(missButton)),
    lesson.more_misses && make("p", {}, `And ${lesson.more_misses} more.`),
    make("p", {}, make("button", { onclick: () => inTurn(async () => report(await call("teach", {}))) }, "Teach again")),
  ]);
}

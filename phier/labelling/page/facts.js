// The picture's queries, and marking them.
"use strict";

let current = 0; // the query that the keys mark

// `mark` is "true", "false", "skip", "guess" for the model's own answer, or null for none. `index` is a click's.
function markQuery(mark, index = null) {
  const [seen, truths] = [shown, shown.queries.map((one) => one.guess?.truth)];
  const mayBeAhead = index === null && isTypingOn && ["true", "false", "skip"].includes(mark);
  inTurn(async () => {
    const one = shown.queries[index ?? current];
    // Someone who types on means the coming picture, but never to replace a mark without seeing it.
    if (shown !== seen && (!mayBeAhead || one?.mark)) throw tooEarly();
    choose(index ?? current);
    if (shown.unreadable && mark === "skip") return skipPicture();
    if (!one) throw new Error("add a query first");
    if (shown.unreadable && mark) throw new Error("this picture cannot be read. Press S to skip it");
    if (mark === "guess") {
      if (isSettingAside()) throw new Error("the model cannot vouch for itself. Press T or F");
      if (!["TRUE", "FALSE"].includes(truths[current])) throw new Error("the model has no answer to accept");
      mark = truths[current].toLowerCase();
    }
    const was = one.mark;
    await change(one, "mark", mark);
    tell(`Saved: ${one.query} is ${{ skip: "skipped" }[mark] ?? mark ?? "unlabelled"} in picture ${shown.number}.`);
    if (!mark) return;
    const open = shown.queries.map((other, at) => (other.mark ? -1 : at)).filter((at) => at >= 0);
    if (open.length) choose(open.find((at) => at > current) ?? open[0]);
    else if (!was) await next();
  });
}

async function skipPicture() {
  for (const one of shown.queries.filter((one) => !one.mark)) await change(one, "mark", "skip");
  tell(`Skipped picture ${shown.number}.`);
  await next();
}

function choose(index) {
  current = index;
  goTo("facts");
  $("queries").children[current]?.scrollIntoView({ block: "nearest" });
}

function addQuery(query) {
  inTurn(async () => {
    await add("queries", query, "add-query");
    choose(shown.queries.findIndex((one) => !one.mark));
  });
}

function guessText(guess) {
  if (shown.model.fault) return `No guess: ${shown.model.fault}`;
  if (!guess) return !shown.guessing ? "No guess" : shown.model.loaded ? "The model is looking…" : "The model is loading…";
  if (guess.source) return `${guess.source}: ${guess.truth}`;
  if (guess.reason.startsWith("unsure") && guess.probability === 0.5) return `Model: UNKNOWN, ${guess.reason.split(/\. /)[0]}`;
  if (guess.reason.startsWith("unsure")) return `Model: UNKNOWN, leans ${guess.probability >= 0.5 ? "true" : "false"}`;
  if (guess.truth === "UNKNOWN") return `Model: UNKNOWN, ${guess.reason.split(/\. | \(/)[0]}`;
  const sure = guess.truth === "TRUE" ? guess.probability : 1 - guess.probability;
  return `Model: ${guess.truth}, ${Math.min(Math.round(100 * sure), 99)}% sure`;
}

const lacks = ([yes, no], enough) => [[enough - yes, "true"], [enough - no, "false"]].filter(([count]) => count > 0);
const lacksText = (lacking) => lacking.map(([count, label]) => `${count} more ${label}`).join(" and ");
const labelsLacking = (one) => lacks(one.counts, shown.dataset.enough);

function countText(one) {
  const needs = lacksText(labelsLacking(one));
  const counts = `${one.counts[0]} true, ${one.counts[1]} false. `;
  return make("p", { class: `count hint ${needs ? "" : "good"}` }, counts, needs ? `Needs ${needs}.` : "Enough to teach.");
}

function queryItem(one, index) {
  const marks = ["True", "False", "Skip"].map((word) => {
    const mark = word.toLowerCase();
    const onclick = () => markQuery(one.mark === mark && !one.by_model ? null : mark, index);
    return make("button", { class: mark, "aria-pressed": one.mark === mark, onclick }, `${word} `, make("kbd", {}, word[0]));
  });
  const drop = { class: "small", "aria-label": `Remove ${one.query}`, onclick: () => remove("queries", one.query, one.labels) };
  const accept = { class: "small", onclick: () => markQuery("guess", index) };
  const guess = make("span", { class: "guess", title: one.guess?.reason ?? "" }, guessText(one.guess));
  const answered = one.guess && one.guess.truth !== "UNKNOWN";
  const forLesson = [make("div", { class: "row" }, guess, answered && make("button", accept, "Accept ", make("kbd", {}, "A"))), countText(one)];
  return make(
    "li",
    { "aria-current": index === current, "aria-label": one.query },
    make("div", { class: "row" }, make("b", {}, one.query), make("button", drop, "×")),
    make("div", { class: "row marks" }, ...marks),
    one.by_model && make("p", { class: "hint" }, "A model gave this label. Mark it to make it yours."),
    ...(isSettingAside() ? [make("p", { class: "hint" }, "This label tests the model, so its guess is hidden.")] : forLesson),
  );
}

function drawQueries() {
  current = clamp(current, 0, shown.queries.length - 1);
  const none = make("p", { class: "hint" }, "Add a query below, such as Open and drawer. Any new word can be a predicate.");
  refill($("queries"), shown.queries.length ? shown.queries.map(queryItem) : [none]);
  refill($("predicates"), shown.model.predicates.map(([name, arity]) => make("option", { value: name }, counted(arity, "object"))));
  const lacking = shown.queries.flatMap(labelsLacking).reduce((sum, [count]) => sum + count, 0);
  const need = shown.queries.length ? lacking && `Needs ${counted(lacking, "more label")}.` : "Add a query.";
  sayNeed("facts", need, "Enough. Teach next.");
}

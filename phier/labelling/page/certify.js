// Setting pictures aside, and the Certify button.
"use strict";

let certifying = null;
let lastPromise = {}; // as the server told of it, which a reload asks again

const isSettingAside = () => $("order").value === "aside";

async function setAside() {
  $("order").value = "aside";
  goTo("facts");
  await next();
}

async function certify() {
  reportPromise(await call("certify", { wrong_true: Number($("share").value) }));
  if (!$("promise").open) $("promise").showModal();
  askForNews();
}

async function followCertifying() {
  reportPromise(await call("certify").catch((error) => ({ error: error.message })));
  if (lastPromise.error) warn(sentence(lastPromise.error));
  if (!lastPromise.rows) return;
  tell(lastPromise.model ? "Certified." : "Nothing can be promised yet.");
  askForNews();
}

// The first predicate that cannot be promised even if every answer is right.
function unseenLacking() {
  const { unseen, least } = shown.dataset;
  const [name, ...counts] = unseen.find(([, yes, no]) => Math.min(yes, no) < least) ?? [];
  return name && `${name} needs at least ${lacksText(lacks(counts, least))}`;
}

function drawCertifying() {
  const press = isSettingAside() ? "." : ". Press R to label them.";
  const lacking = unseenLacking();
  $("last-promise").hidden = !lastPromise.rows;
  if (lastPromise.stage) sayNeed("certify", `${lastPromise.stage}…`);
  else if (lastPromise.rows && shown.dataset.certified) {
    const [name, needs] = lastPromise.lacking ?? [];
    const need = name && (needs ? `${name} needs about ${counted(needs, "more label")}${press}` : `${name} needs more teaching.`);
    sayNeed("certify", need, `Made ${lastPromise.model.split("/").slice(-2).join("/")}.`);
  } else if (!shown.dataset.unseen.length) sayNeed("certify", "Needs facts first.");
  else if (lacking && !shown.model.taught && !isSettingAside()) sayNeed("certify", "Teach first. Then press R.");
  else sayNeed("certify", lacking && lacking + press, "Press V.");
}

function reportPromise(promise) {
  lastPromise = promise;
  $("share").value = promise.wrong_true ?? $("share").value;
  $("share").disabled = Boolean(promise.stage);
  drawCertifying();
  clearTimeout(certifying);
  if (promise.stage) certifying = setTimeout(followCertifying, POLL_MS);
  if (!promise.rows) return refill($("promised"), unfinished(promise));
  const launch = [make("h2", {}, "Serve the certified model"), make("code", { id: "certified-launch" }, promise.launch)];
  refill($("promised"), [
    make("h2", {}, promise.source ? `For ${promise.source}` : "For the starting model. To certify what you teach here, press Teach first."),
    tableOf(promise.rows),
    make("p", {}, promise.summary),
    ...promise.warnings.map(warningOf),
    promise.lacking?.[1] && make("p", {}, "For more labels, close this and press R."),
    ...(promise.model ? launch : []),
  ]);
}

// Talking to the server, and making elements. Names and queries only ever become text nodes.
"use strict";

const TROUBLE_MS = 5000; // for which an error outlasts the messages after it
const $ = (id) => document.getElementById(id);
const address = (path) => `${path}${location.search}`; // with the token
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;
const clamp = (value, low, high) => Math.max(Math.min(value, high), low);

function make(tag, attributes = {}, ...children) {
  const svg = ["g", "rect", "circle", "text", "image"].includes(tag);
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.onclick = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

// The old elements are made like the new ones, so that a click under way, the focus and the scroll position survive.
function refill(parent, children) {
  const wanted = children.filter(Boolean);
  wanted.forEach((child, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old instanceof Text) old.data = child.data;
    else {
      for (const name of old.getAttributeNames()) if (!child.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of child.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      old.onclick = child.onclick;
      refill(old, [...child.childNodes]);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

async function call(path, body, method = body ? "POST" : "GET") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(address(path), options).catch(() => {
    throw new Error("phier label does not answer, so that was not saved. Start it again, and open its new link");
  });
  const content = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(content.error), { conflict: reply.status === 409 });
  return content;
}

let troubleTime = 0;
function tell(text) {
  $("message").textContent = text;
  if (Date.now() - troubleTime > TROUBLE_MS) $("trouble").textContent = "";
}

function tellAlso(text) {
  tell(`${$("message").textContent} ${text}`.trim());
}

function warn(text) {
  [$("trouble").textContent, $("message").textContent, troubleTime] = [text, "", Date.now()];
}

// Keys come faster than replies, so each action waits for those before it. If one fails, those that wait are dropped,
// since they were meant for what would have come of it.
let line = Promise.resolve();
let waiting = 0;
let failures = 0;
function inTurn(action) {
  const before = failures;
  document.body.ariaBusy = ++waiting > 0;
  line = line
    .then(() => failures === before && action())
    .catch((error) => {
      failures++;
      warn(sentence(error.message) + (waiting > 1 ? " What you pressed after that did nothing." : ""));
    })
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

// Which part of the picture is on the screen.
"use strict";

const MOST_ZOOM = 16;
let zoom = 1;
let centre = [0, 0]; // in the picture's pixels

const pixel = () => 1 / $("canvas").getScreenCTM().a; // of the picture, for each of the screen

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("canvas").getScreenCTM().inverse());
  return [x, y];
}

function look(factor, point) {
  zoom = clamp(factor, 1, MOST_ZOOM);
  const halves = shown.size.map((side) => Math.max(side, 1) / zoom / 2);
  centre = point.map((value, axis) => clamp(value, halves[axis], shown.size[axis] - halves[axis]));
  $("canvas").setAttribute("viewBox", [...centre.map((value, axis) => value - halves[axis]), ...halves.map((half) => 2 * half)]);
  const whole = `${address(`pictures/${shown.number}.jpg`)}&whole`; // at first a large picture is sent shrunk
  if (zoom > 1 && $("photo").getAttribute("href") !== whole) $("photo").setAttribute("href", whole);
}

// Moves the picture so that this point of it is under the pointer.
function holdUnder(event, point) {
  look(zoom, pointOf(event).map((value, axis) => centre[axis] + point[axis] - value));
  drawBoxes();
}

// About the box that is being worked on, if there is one.
function zoomBy(factor) {
  const box = draft ?? editable()[0];
  look(zoom * factor, box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : centre);
  drawBoxes();
}

$("canvas").onwheel = (event) => {
  event.preventDefault();
  if (!shown) return;
  const point = pointOf(event);
  look(zoom * 2 ** (-event.deltaY / 300), centre);
  holdUnder(event, point);
};

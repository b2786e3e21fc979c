// Connects the controls to the panels.

import { Drawing } from "./drawing.js";
import { Eye, watchGestures } from "./eye.js";
import { emptyScene, fetchScene } from "./scene.js";

const NO_WEBGL = "This browser has no WebGL 2, which the viewer needs.";

const element = (id) => document.getElementById(id);
const [number, slider, coloring, limit] = ["number", "slider", "coloring", "limit"].map(element);
const main = document.querySelector("main");
const figures = [...document.querySelectorAll("figure")];
const canvases = figures.map((figure) => figure.querySelector("canvas"));
const drawings = canvases.map(Drawing.on);

let scene = emptyScene("");
let eye = null;
let isLoading = false;
let pendingDraw = null;

/** At most once for each refresh of the screen. */
function redraw() {
  pendingDraw ??= requestAnimationFrame(() => {
    pendingDraw = null;
    scene.panels.forEach((_, place) => drawings[place].draw(eye, limit.valueAsNumber));
  });
}

function resetView() {
  eye = scene.framing && new Eye(scene.framing);
  redraw();
}

function showColoring() {
  scene.panels.forEach((panel, place) => {
    const paint = panel.paints[coloring.value];
    drawings[place].setColors(paint.colors);
    figures[place].querySelector(".legend").innerHTML = paint.key; // The server has escaped its text.
  });
  redraw();
}

function caption(panel) {
  if (!panel.pixels) return panel.about;
  const most = limit.valueAsNumber;
  const shown = panel.errors_deg?.filter((error) => error <= most).length ?? panel.points.length / 3;
  return `${panel.about}: ${Math.floor((100 * shown) / panel.pixels)}% of the pixels`;
}

function showLimit() {
  element("limit-shown").value = `${limit.value}°`;
  scene.panels.forEach((panel, place) => (figures[place].querySelector(".about").textContent = caption(panel)));
  redraw();
}

/** Keeps the user's choice if this scene has it too. */
function offerColorings(names) {
  const chosen = coloring.value;
  coloring.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

function showScene() {
  const item = (note) => Object.assign(document.createElement("li"), { textContent: note });
  element("name").textContent = scene.name;
  element("notes").replaceChildren(...scene.notes.map(item));
  element("reason").textContent = scene.reason;
  element("reason").hidden = !scene.reason;
  figures.forEach((figure, place) => (figure.hidden = place >= scene.panels.length));
  scene.panels.forEach((panel, place) => {
    figures[place].querySelector("h2").textContent = panel.name;
    drawings[place].setSurface(panel);
  });
  if (scene.panels.length) {
    offerColorings(Object.keys(scene.panels[0].paints));
    element("unsure").hidden = !scene.panels.some((panel) => panel.errors_deg);
  }
  showColoring();
  showLimit();
  resetView();
}

/** One frame at a time, and then the latest that is wanted: a drag of the slider must not queue a hundred. */
async function loadFrame() {
  if (isLoading) return;
  main.ariaBusy = isLoading = true;
  let loaded;
  while (loaded !== Number(number.value)) {
    loaded = Number(number.value);
    scene = drawings.every(Boolean) ? await fetchScene(loaded) : emptyScene(NO_WEBGL);
    showScene();
  }
  main.ariaBusy = isLoading = false;
}

number.oninput = () => {
  if (number.value === "") return; // The user is still typing.
  slider.value = number.value;
  loadFrame();
};
slider.oninput = () => {
  number.value = slider.value;
  loadFrame();
};
coloring.onchange = showColoring;
limit.oninput = showLimit;
element("reset").onclick = resetView;
for (const canvas of canvases) {
  new ResizeObserver(redraw).observe(canvas);
  watchGestures(canvas, (move) => {
    if (eye) move(eye);
    redraw();
  });
}
loadFrame();

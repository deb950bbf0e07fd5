// The dashboard's charts. Each point is an equal part of the finished dialogues.

import { h, number, percent, svg } from "./dom.js";
import { WHO } from "./components.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [360, 200, 40, 10, 166];
const y = (share) => BOTTOM - share * (BOTTOM - TOP);

function frame(points, label, draw) {
  const step = (WIDTH - LEFT) / points.length;
  const x = (place) => LEFT + step * (place + 0.5);
  const ends = [...new Set([0, Math.floor((points.length - 1) / 2), points.length - 1])];
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH + 10} ${HEIGHT}`, role: "img", "aria-label": label },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH, y1: y(share), y2: y(share) }),
      svg("text", { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    ends.map((place) => svg("text", { x: x(place), y: BOTTOM + 15, "text-anchor": "middle" }, number(points[place].upto))),
    svg("text", { x: (LEFT + WIDTH) / 2, y: HEIGHT - 3, "text-anchor": "middle" }, "dialogues"),
    draw(x, step));
}

export const withInterval = ({ share, low, high }) => `${percent(share)} (${percent(low)} to ${percent(high)})`;

export function shareChart(points, name, title) {
  const known = points.map((point, place) => point[name] && { ...point[name], place }).filter(Boolean);
  if (!known.length) return h("p.muted.no-chart", "Nothing to show yet.");
  const label = `${title}, from ${percent(known[0].share)} to ${percent(known.at(-1).share)}`;
  return frame(points, label, (x) => {
    const line = (field, list) => list.map((at) => `${x(at.place)},${y(at[field])}`).join(" ");
    return [
      known.length > 1
        ? svg("polygon", { class: "band", points: `${line("high", known)} ${line("low", known.toReversed())}` })
        : svg("polyline", { class: "whisker", points: `${line("high", known)} ${line("low", known)}` }),
      svg("polyline", { class: "trace", points: line("share", known) }),
      known.map((at) => svg("circle", { class: "dot", cx: x(at.place), cy: y(at.share), r: 3 },
        svg("title", {}, `${withInterval(at)} of ${at.of}`))),
    ];
  });
}

export function whoChart(points) {
  const kinds = Object.keys(WHO).filter((kind) => points.some(({ turns }) => turns[kind]));
  if (!kinds.length) return h("p.muted.no-chart", "Nothing to show yet.");
  const share = ({ turns }, kind) => (turns[kind] ?? 0) / (Object.values(turns).reduce((a, b) => a + b, 0) || 1);
  const lately = kinds.map((kind) => `${WHO[kind]} ${percent(share(points.at(-1), kind))}`);
  return [
    frame(points, `Who answered. Lately: ${lately.join(", ")}`, (x, step) => points.map((point, place) => {
      const width = Math.min(step - 2, 48);
      let top = 0;
      return kinds.map((kind) => svg("rect", {
        class: kind, x: x(place) - width / 2, width, y: y((top += share(point, kind))), height: share(point, kind) * (BOTTOM - TOP),
      }, svg("title", {}, `${WHO[kind]} ${percent(share(point, kind))}`)));
    })),
    h("ul.legend", kinds.map((kind) => h("li", h(`span.swatch.${kind}`), WHO[kind]))),
  ];
}

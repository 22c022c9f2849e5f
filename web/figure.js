/** A chart that follows the page's width and colours, and downloads as SVG and CSV. */
import { BarChart, CustomChart, LineChart } from "echarts/charts";
import {
  DataZoomComponent,
  GridComponent,
  LegendPlainComponent,
  TooltipComponent,
} from "echarts/components";
import { init, use } from "echarts/core";
import { SVGRenderer } from "echarts/renderers";

import { element } from "./dom.js";
import { downloadButton, toCsv } from "./download.js";
import { DARK, FONT, LIGHT } from "./theme.js";

use([BarChart, CustomChart, LineChart, SVGRenderer]);
use([DataZoomComponent, GridComponent, LegendPlainComponent, TooltipComponent]);

const PAPER_WIDTH = 720;
const LEAST_WIDTH = 240;

/**
 * @typedef {import("./theme.js").Theme} Theme
 * @typedef {object} Canvas
 * @property {Theme} theme
 * @property {number} width
 * @property {boolean} forPaper
 * @property {{start: number, end: number}} zoom in percent
 *
 * @typedef {object} FigureSpec
 * @property {string} name of its files
 * @property {string} description for those who cannot see it
 * @property {number} height
 * @property {(canvas: Canvas) => Record<string, any>} option for ECharts
 * @property {() => import("./download.js").Rows} rows
 * @property {HTMLElement} [control]
 */

/**
 * An axis in the page's style.
 * @param {Theme} theme
 * @param {Record<string, any>} own
 */
export function axis(theme, own) {
  return {
    type: "value",
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: theme.faint },
    axisLine: { lineStyle: { color: theme.line } },
    axisTick: { show: false },
    splitLine: { lineStyle: { color: theme.line } },
    ...own,
    axisLabel: { color: theme.faint, hideOverlap: true, ...own.axisLabel },
  };
}

/**
 * @param {FigureSpec} spec
 * @param {Canvas} canvas
 */
function styledOption(spec, canvas) {
  const { theme } = canvas;
  const own = spec.option(canvas);
  return {
    animation: false,
    textStyle: { fontFamily: FONT, color: theme.text },
    ...own,
    legend: [own.legend ?? []].flat().map((legend) => ({
      top: 0,
      left: 0,
      icon: "roundRect",
      itemWidth: 12,
      itemHeight: 12,
      selectedMode: false,
      textStyle: { color: theme.text },
      ...legend,
    })),
    tooltip: own.tooltip && {
      confine: true,
      backgroundColor: theme.paper,
      borderColor: theme.line,
      textStyle: { color: theme.text },
      ...own.tooltip,
    },
  };
}

/**
 * @param {FigureSpec} spec
 * @param {Canvas["zoom"]} zoom
 */
function toSvg(spec, zoom) {
  const size = { width: PAPER_WIDTH, height: spec.height };
  const chart = init(null, null, { renderer: "svg", ssr: true, ...size });
  chart.setOption(styledOption(spec, { theme: LIGHT, width: PAPER_WIDTH, forPaper: true, zoom }));
  const svg = chart.renderToSVGString();
  chart.dispose();
  return svg;
}

/**
 * The figure is drawn again whenever its control changes, and is freed when it leaves the page.
 * @param {FigureSpec} spec
 */
export function figure(spec) {
  const plot = element("div", { className: "plot", role: "img", ariaLabel: spec.description });
  plot.style.height = `${spec.height}px`;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const zoom = { start: 0, end: 100 };
  const chart = init(plot, null, { renderer: "svg", width: PAPER_WIDTH, height: spec.height });
  const draw = () => {
    const [theme, width] = [dark.matches ? DARK : LIGHT, Math.max(plot.clientWidth, LEAST_WIDTH)];
    chart.resize({ width });
    chart.setOption(styledOption(spec, { theme, width, forPaper: false, zoom }), true);
  };
  chart.on("datazoom", (/** @type {any} */ event) => {
    const { start, end } = event.batch?.[0] ?? event;
    Object.assign(zoom, { start, end });
  });
  const sizes = new ResizeObserver(() => {
    if (plot.isConnected) return draw();
    sizes.disconnect();
    dark.removeEventListener("change", draw);
    chart.dispose();
  });
  sizes.observe(plot);
  dark.addEventListener("change", draw);
  spec.control?.addEventListener("change", draw);

  const tools = element(
    "div",
    { className: "tools" },
    spec.control,
    downloadButton(spec.name, "svg", () => toSvg(spec, zoom)),
    downloadButton(spec.name, "csv", () => toCsv(spec.rows())),
  );
  return element("figure", {}, tools, plot);
}

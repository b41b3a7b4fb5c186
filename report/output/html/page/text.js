/* The report's data, and the means to show it. Text from the trace only ever becomes text nodes. */
/* exported report, byId, element, format, colourFor, sourceName, plural, clamp, measure */

const FUNCTION_COLOURS = 8;

const byId = (/** @type {string} */ id) => document.getElementById(id);
const report = JSON.parse(byId('data').textContent);

/**
 * @param {string} tag With its classes, as in "td.number".
 * @param {...(Node|string)} children
 * @returns {HTMLElement}
 */
function element(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = document.createElement(name);
  node.classList.add(...classes);
  node.append(...children);
  return node;
}

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/**
 * Gives three digits in the largest unit that fits.
 * @param {number} value
 * @param {number} step The ratio of one unit to the one before.
 * @param {string[]} units
 */
function inUnits(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const isWhole = Math.abs(value) >= 999.5 || (!unit && Number.isInteger(value));
  return (isWhole ? value.toFixed(0) : value.toPrecision(3)) + units[unit];
}

const grouped = new Intl.NumberFormat('en-US');

/** @type {Object<string, (value: any) => string>} */
const format = {
  count: (value) => grouped.format(value),
  number: (value) => inUnits(value, 1000, ['', ' k', ' M', ' G', ' T']),
  bytes: (value) => inUnits(value, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB']),
  ns: (value) => (value ? inUnits(Math.round(value), 1000, [' ns', ' µs', ' ms', ' s']) : '0'),
  seconds: (value) => format.ns(value * 1e9),
  change: (value) => (value > 0 ? '+' : '') + format.seconds(value),
  share: (value) => `${(100 * value).toFixed(1)}%`,
  /** Every point in time is in seconds, as for --from, and as exact as `resolution` needs. */
  instant: (time, resolution) => (time / 1e9).toFixed(
    clamp(Math.ceil(9 - Math.log10(resolution) - 1e-9), 0, 9)),
};

/** @type {(count: number, noun: string) => string} */
const plural = (count, noun) => `${format.count(count)} ${noun}${count === 1 ? '' : 's'}`;

/** What functions, lines and call paths are weighed by: time, or the count of a sampled event. */
const measure = report.analysis.count === undefined ? {
  title: 'Time',
  isCount: false,
  format: format.ns,
} : {
  title: (report.analysis.measure === 'events' ? 'Count of ' : 'Samples of ')
    + report.analysis.sample_event,
  isCount: true,
  format: format.count,
};

/** With their folders, where several source files have one name. */
const shortFiles = new Map(Object.entries(report.short_files));

/** @type {(file: string, line: number) => string} */
const sourceName = (file, line) => (shortFiles.get(file) || file.slice(file.lastIndexOf('/') + 1))
  + (line ? `:${line}` : '');

/**
 * Names a region's colour in the style sheet. It is the same in every view and report.
 * @param {string} kind
 * @param {string} name
 */
function colourFor(kind, name) {
  if (kind !== 'function') return kind;
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return `function${(hash >>> 8) % FUNCTION_COLOURS}`;
}

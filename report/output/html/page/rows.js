/* Turns the timeline's packed tracks into rows, and describes their intervals. */
/* global report, format, colourFor, sourceName, plural, clamp */
/* exported LAYERS, layOut, layOutCompactly, threadTitle */
/* exported firstEndingAfter, colourOf, describeSpan, rankCount */

/**
 * Intervals in order of time, in nanoseconds. Each is one event's, or `count` merged ones.
 * @typedef {object} Track
 * @property {number[]} start
 * @property {number[]} end
 * @property {number[]} count
 * @property {number[]} busy How much of it the merged intervals fill.
 * @property {number[]} value The index of a label, or a series' mean.
 * @property {number[]} least
 * @property {number[]} most
 */

/**
 * @typedef {object} Row
 * @property {string} layer A key of LAYERS, "heading", or "thread" for a whole one.
 * @property {string} title
 * @property {boolean} [isLabelled] Whether a whole thread's row has room for its title.
 * @property {Track[]} tracks Where they overlap, the first lies on top.
 * @property {any} owner Its thread, or the group of series.
 * @property {any} [series]
 * @property {number} [top] In pixels, like height.
 * @property {number} [height]
 */

const HEADING_HEIGHT = 22;
const COMPACT_HEIGHT = 640;
const LABEL_HEIGHT = 14;

/** What can be switched off, with the colours for the legend. */
const LAYERS = {
  regions: { title: 'Regions', height: 17, key: ['parallel', 'work', 'waiting'] },
  mpi: { title: 'MPI calls', height: 17, key: ['mpi'] },
  messages: { title: 'Messages', key: ['message'] },
  folded: { title: 'Folded', height: 14, key: [] },
  activity: { title: 'Accelerators', height: 17, key: [] },
  samples: { title: 'Samples', height: 14, key: [] },
  scheduling: { title: 'Off CPU', height: 14, key: ['blocked', 'preempted'] },
  io: { title: 'I/O', height: 14, key: ['io'] },
  cpu: { title: 'CPU', height: 14, key: [] },
  metrics: { title: 'Metrics', height: 44, key: ['metric'] },
};

const labels = report.timeline.labels.map(([kind, name, file, line, path]) => ({
  name,
  caption: kind === 'io' && path ? `${name} ${path}` : name,
  path,
  source: file && sourceName(file, line),
  colour: colourFor(kind, name),
}));

/**
 * @param {number[]} packed For each interval: the gap before it, its length, and its count; then,
 *   for merged ones, the busy time; the value; and for merged values, the least and the most.
 * @param {boolean} hasValues
 * @returns {Track}
 */
function unpack(packed, hasValues) {
  const track = { start: [], end: [], count: [], busy: [], value: [], least: [], most: [] };
  for (let at = 0, time = 0; at < packed.length;) {
    track.start.push(time += packed[at++]);
    const length = packed[at++];
    const count = packed[at++];
    track.end.push(time += length);
    track.count.push(count);
    track.busy.push(count > 1 ? packed[at++] : length);
    const value = packed[at++];
    track.value.push(value);
    if (!hasValues) continue;
    track.least.push(count > 1 ? packed[at++] : value);
    track.most.push(count > 1 ? packed[at++] : value);
  }
  return track;
}

/** @returns {Row} */
function seriesRow(series, owner) {
  const track = unpack(series.spans, true);
  series.least = track.least.reduce((a, b) => Math.min(a, b), 0);
  series.most = track.most.reduce((a, b) => Math.max(a, b), 0);
  if (series.is_rate && series.unit === 'J') {
    series.unit = 'W';
    series.name = series.name.replace(/ energy$/, ' power');
  } else if (series.is_rate) {
    series.unit += '/s';
  }
  const title = series.scope ? `${series.name}, ${series.scope}` : series.name;
  return { layer: series.is_cpu ? 'cpu' : 'metrics', title, tracks: [track], owner, series };
}

/** @returns {Row[]} */
function threadRows(owner) {
  const row = (layer, title, ...packed) => ({
    layer, title, owner, tracks: packed.filter(Boolean).map((spans) => unpack(spans, false)),
  });
  const kind = owner.is_stream ? 'activity' : 'regions';
  return [
    ...owner.regions.map((spans, level) => row(kind, level ? '' : kind, spans)),
    row('mpi', 'MPI', owner.mpi),
    row('folded', 'folded', owner.folded),
    row('samples', 'samples', owner.samples),
    row('scheduling', 'off CPU', owner.blocked, owner.preempted),
    row('io', 'I/O', owner.io),
  ].filter(({ tracks }) => tracks.length);
}

/** @returns {{owner: any, rows: Row[]}[]} The series of no thread come first, streams last. */
function buildGroups() {
  const shared = { owner: { name: 'Metrics', begin: report.from, end: report.to }, rows: [] };
  const all = report.timeline.threads;
  const streams = all.filter((owner) => owner.is_stream).sort(
    (a, b) => a.group - b.group || a.name.localeCompare(b.name, 'en', { numeric: true }));
  const threads = new Map([...all.filter((owner) => !owner.is_stream), ...streams].map(
    (owner) => [owner.location, { owner, rows: threadRows(owner) }]));
  for (const series of report.timeline.series) {
    const group = threads.get(series.thread) || shared;
    group.rows.push(seriesRow(series, group.owner));
  }
  return [...(shared.rows.length ? [shared] : []), ...threads.values()];
}

const groups = buildGroups();

const threadTitle = ({ name, rank }) => (rank >= 0 ? `${name}, rank ${rank}` : name);
const rankCount = new Set(groups.map(({ owner }) => owner.rank).filter((rank) => rank >= 0)).size;

/** @param {string} filter Part of a thread's title, or "rank" and a whole number. */
function matchingGroups(filter) {
  const plain = (text) => text.trim().toLowerCase().replace(/\s+/g, ' ');
  const [, rank] = plain(filter).match(/^rank ?(\d+)$/) || [];
  return groups.filter(({ owner }) => (rank && rankCount
    ? owner.rank === Number(rank) : plain(threadTitle(owner)).includes(plain(filter))));
}

/**
 * @param {Set<string>} hiddenLayers
 * @param {string} filter
 * @returns {Row[]} The rows to show, with their positions.
 */
function layOut(hiddenLayers, filter) {
  const shown = [];
  let top = 0;
  const append = (row, height) => {
    shown.push(Object.assign(row, { top, height }));
    top += height;
  };
  for (const { owner, rows } of matchingGroups(filter)) {
    append({ layer: 'heading', title: owner.name, tracks: [], owner }, HEADING_HEIGHT);
    for (const row of rows) {
      if (!hiddenLayers.has(row.layer)) append(row, LAYERS[row.layer].height);
    }
    top += 4;
  }
  return shown;
}

/**
 * As layOut, with one thin row for each thread: its MPI calls on top of what else it has done.
 * @type {(hiddenLayers: Set<string>, filter: string) => Row[]}
 */
function layOutCompactly(hiddenLayers, filter) {
  const threads = matchingGroups(filter).filter(({ owner }) => owner.regions);
  const height = clamp(Math.floor(COMPACT_HEIGHT / threads.length), 2, LAYERS.mpi.height);
  const layers = ['mpi', 'io', 'activity', 'samples', 'regions'].filter(
    (layer) => !hiddenLayers.has(layer));
  const labelStep = 2 ** Math.ceil(Math.log2(LABEL_HEIGHT / height));
  return threads.map(({ owner, rows }, index) => ({
    layer: 'thread',
    title: owner.rank >= 0 ? `rank ${owner.rank}` : owner.name,
    isLabelled: index % labelStep === 0,
    tracks: layers.flatMap((layer) => rows.filter((row) => row.layer === layer).reverse())
      .flatMap((row) => row.tracks),
    owner,
    top: index * height,
    height,
  }));
}

/**
 * @param {Track} track
 * @param {number} time
 * @returns {number} An index, or the track's length.
 */
function firstEndingAfter(track, time) {
  let low = 0;
  for (let high = track.end.length; low < high;) {
    const middle = (low + high) >> 1;
    if (track.end[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @type {(row: Row, value: number) => {caption: string, colour: string}} */
const colourOf = (row, value) => (row.series
  ? { caption: `CPU ${value}`, colour: `cpu${value % 2}` } : labels[value]);

/** @type {(row: Row, track: Track, i: number) => string[]} */
function describeSpan(row, track, i) {
  const thread = threadTitle(row.owner);
  const count = track.count[i];
  const length = track.end[i] - track.start[i];
  const start = format.instant(track.start[i], length < 1e4 ? 1 : 1e3);
  const when = `${format.ns(length)} from ${start} s`;
  if (row.series) {
    const show = (value) => `${format.number(value)} ${row.series.is_cpu ? '' : row.series.unit}`;
    const range = `${show(track.least[i])} to ${show(track.most[i])}`;
    if (count === 1) return [`${row.title}: ${show(track.value[i])}`, when, thread];
    return [`${row.title}: ${range}`, row.series.is_cpu ? '' : `mean ${show(track.value[i])}`,
      `${plural(count, 'value')} merged`, when, thread];
  }
  const { name, source, path } = labels[track.value[i]];
  if (row.layer === 'folded') {
    return [`${plural(count, 'short instance')} folded into totals`,
      `most time: ${name} ${source}`, path, when, thread];
  }
  if (count === 1) return [name, path, source, when, thread];
  return [`${plural(count, row.layer === 'samples' ? 'sample' : 'interval')} merged`,
    `among them ${name} ${source}`, path,
    `they fill ${format.share(length ? track.busy[i] / length : 1)} of ${when}`, thread];
}

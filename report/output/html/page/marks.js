/* Decides which interval each pixel of a row shows. Painting and pointing both use the result. */
/* global firstEndingAfter */
/* exported marksOf, markNear */

/** @typedef {{track: Track, index: number}} Span */

/**
 * Neighbouring pixels that show one interval.
 * @typedef {object} Mark
 * @property {number} x From the left edge of the time in view.
 * @property {number} width
 * @property {Span} span
 * @property {number} filled The share of its time in which the row has any interval.
 */

/**
 * @param {Track} track
 * @param {number} first The first interval that ends after `from`.
 * @param {number} from
 * @param {number} to
 * @returns {?(Span & {time: number})} The longest interval of the kind with most of that time, and
 *   the time of all.
 */
function strongest(track, first, from, to) {
  const timeOf = (i) => (Math.min(track.end[i], to) - Math.max(track.start[i], from))
    * (track.busy[i] / (track.end[i] - track.start[i]) || 0);
  if (!(track.start[first] < to)) return null;
  if (!(track.start[first + 1] < to)) return { track, index: first, time: timeOf(first) };
  const kinds = new Map();
  let best = null;
  let time = 0;
  for (let i = first; track.start[i] < to; i++) {
    const own = timeOf(i);
    const kind = kinds.get(track.value[i]) || { index: i, longest: own, time: 0 };
    kinds.set(track.value[i], kind);
    if (own > kind.longest) Object.assign(kind, { index: i, longest: own });
    kind.time += own;
    time += own;
    if (!best || kind.time > best.time) best = kind;
  }
  return { track, index: best.index, time };
}

/**
 * Of several tracks, a pixel shows the first that fills half of it, or else the fullest.
 * @param {Row} row
 * @param {number} from
 * @param {number} perPixel In nanoseconds.
 * @param {number} pixels
 * @returns {Mark[]}
 */
function marksOf({ tracks }, from, perPixel, pixels) {
  const marks = [];
  const firsts = tracks.map((track) => firstEndingAfter(track, from));
  for (let x = 0; x < pixels; x++) {
    const [start, end] = [from + x * perPixel, from + (x + 1) * perPixel];
    let shown = null;
    let time = 0;
    tracks.forEach((track, t) => {
      // One without a length belongs to the pixel that it starts.
      while (track.end[firsts[t]] <= start && track.start[firsts[t]] < start) firsts[t]++;
      const own = strongest(track, firsts[t], start, end);
      if (!own) return;
      time += own.time;
      if (!shown || (shown.time < perPixel / 2 && own.time > shown.time)) shown = own;
    });
    if (!shown) continue;
    const { track, index } = shown;
    const filled = Math.min(1, time / perPixel);
    const last = marks[marks.length - 1];
    if (last && last.span.track === track && last.span.index === index) {
      last.filled += (filled - last.filled) / ++last.width;
    } else {
      marks.push({ x, width: 1, span: { track, index }, filled });
    }
  }
  return marks;
}

/** @type {(marks: Mark[], x: number, reach: number) => ?Mark} The nearest within reach. */
function markNear(marks, x, reach) {
  const distance = (mark) => Math.max(mark.x - x, x - (mark.x + mark.width - 1), 0);
  return marks.filter((mark) => distance(mark) <= reach)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/* Paints the visible part of the timeline. */
/* global report, format, clamp, firstEndingAfter, colourOf, threadTitle, placeMessages */
/* exported AXIS_HEIGHT, GUTTER, paintTimeline */

/**
 * @typedef {object} View
 * @property {number} from In nanoseconds, like to.
 * @property {number} to
 * @property {number} width In pixels, like height and scroll.
 * @property {number} height
 * @property {number} scroll
 * @property {Row[]} rows
 * @property {?Row} row The one that the keys act on.
 * @property {?{track: Track, index: number}} span The chosen one in that row.
 * @property {?Message} message The chosen one.
 * @property {boolean} hasMessages Whether they are drawn.
 */

const AXIS_HEIGHT = 24;
const GUTTER = 112;
const ARROW_HEAD = 6;
const THIN_ROW = 6;

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {View} view
   */
  constructor(canvas, view) {
    this.view = view;
    this.style = getComputedStyle(canvas);
    this.colours = new Map();
    this.context = canvas.getContext('2d');
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.textBaseline = 'middle';
    this.context.font = `11px ${this.style.fontFamily}`;
    this.scale = (view.width - GUTTER) / (view.to - view.from);
  }

  /** @param {string} name Of a custom property of the style sheet. */
  colour(name) {
    if (!this.colours.has(name)) this.colours.set(name, this.style.getPropertyValue(`--${name}`));
    return this.colours.get(name);
  }

  /** @param {number} time */
  unclampedX(time) {
    return GUTTER + (time - this.view.from) * this.scale;
  }

  /** @param {number} time */
  x(time) {
    return clamp(this.unclampedX(time), GUTTER, this.view.width);
  }

  fill(colour, x, y, width, height, opacity = 1) {
    this.context.globalAlpha = opacity;
    this.context.fillStyle = this.colour(colour);
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  write(colour, text, x, y, room) {
    let shown = text.slice(0, Math.floor(room / 3));
    const width = this.context.measureText(shown).width;
    if (width > room || shown !== text) {
      shown = `${shown.slice(0, Math.max(0, shown.length * Math.min(1, room / width) - 2))}…`;
    }
    this.context.fillStyle = this.colour(colour);
    this.context.fillText(shown, x, y, room);
  }

  /**
   * Visits a track's visible spans. Those narrower than a pixel come as one for each pixel.
   * @param {Track} track
   * @param {(first: number, last: number, x: number, width: number) => void} visit
   */
  sweep(track, visit) {
    const { start, end } = track;
    for (let i = firstEndingAfter(track, this.view.from); start[i] <= this.view.to; i++) {
      const first = i;
      const x = Math.round(this.x(start[i]));
      const limit = this.view.from + (x + 1.5 - GUTTER) / this.scale;
      while (end[i + 1] < limit) i++;
      visit(first, i, x, Math.max(1, Math.round(this.x(end[i])) - x));
    }
  }

  /** Paler where intervals fill only part of the time. */
  intervals(row, track, y) {
    const height = row.height < THIN_ROW ? row.height : row.height - 1;
    const hasNames = !['scheduling', 'io', 'thread'].includes(row.layer);
    this.sweep(track, (first, last, x, width) => {
      let longest = first;
      let busy = 0;
      for (let i = first; i <= last; i++) {
        busy += track.busy[i];
        if (track.busy[i] > track.busy[longest]) longest = i;
      }
      const isExact = track.count[longest] === 1;
      const isMixed = row.series && track.least[longest] !== track.most[longest];
      const { name, colour } = colourOf(row, Math.round(track.value[longest]));
      const extent = Math.max(track.end[last] - track.start[first], 1 / this.scale);
      const gap = isExact && width > 4 && row.layer !== 'samples' ? 1 : 0;
      this.fill(colour, x, y, width - gap, height, clamp(0.35 + busy / extent, 0, 1));
      if (isExact && !isMixed && width > 48 && hasNames) {
        this.write('on-colour', name, x + 4, y + height / 2 + 0.5, width - 8);
      }
    });
  }

  plot(row, track, y) {
    const { least, most, unit } = row.series;
    const level = (value) => y + 3 + (row.height - 6) * (1 - (value - least) / (most - least || 1));
    this.sweep(track, (first, last, x, width) => {
      let low = Infinity;
      let high = -Infinity;
      for (let i = first; i <= last; i++) {
        low = Math.min(low, track.least[i]);
        high = Math.max(high, track.most[i]);
      }
      this.fill('metric', x, level(high), width, level(0) - level(high), 0.25);
      this.fill('metric', x, level(high) - 1, width, level(low) - level(high) + 2);
    });
    this.write('muted', `≤ ${format.number(most)} ${unit}`, 16, y + 26, GUTTER - 20);
    // The gutter cuts off what tells one sensor or CPU from the next.
    if (row.series.scope) {
      this.write('muted', row.title, GUTTER + 6, y + row.height - 12, this.view.width - GUTTER);
    }
  }

  /** @param {Row} row */
  row(row) {
    const { width, scroll } = this.view;
    const y = AXIS_HEIGHT + row.top - scroll;
    if (row === this.view.row) this.fill('accent', 0, y, width, row.height - 1, 0.18);
    if (row.layer === 'heading') {
      this.fill('line', 0, y, width, 1);
      this.context.font = `600 12px ${this.style.fontFamily}`;
      this.write('text', threadTitle(row.owner), 8, y + 11, width - 16);
      this.context.font = `11px ${this.style.fontFamily}`;
      return;
    }
    if (row.layer !== 'thread' || row.isLabelled) {
      this.write('muted', row.title, 16, y + clamp(row.height / 2, 6, 11), GUTTER - 20);
    }
    const begin = this.x(row.owner.begin);
    this.fill('raised', begin, y, this.x(row.owner.end) - begin, row.height - 1, 0.6);
    for (const track of [...row.tracks].reverse()) {
      if (row.layer === 'metrics') this.plot(row, track, y);
      else this.intervals(row, track, y);
    }
  }

  /** @returns {{x: number, text: string}[]} */
  ticks() {
    const { from, to } = this.view;
    const least = Math.max(1, 110 / this.scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
    const [unit, size] = report.to < 1e9 ? ['ms', 1e6] : ['s', 1e9];
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      ticks.push({ x: Math.round(this.x(time)), text: `${(time / size).toFixed(digits)} ${unit}` });
    }
    return ticks;
  }

  /** @param {Arrow[]} arrows */
  arrows(arrows) {
    const { context, view } = this;
    context.save();
    context.beginPath();
    context.rect(GUTTER, 0, view.width, view.height);
    context.clip();
    for (const { message, x0, y0, x1, y1 } of arrows) {
      const isChosen = message === view.message;
      const angle = Math.atan2(y1 - y0, x1 - x0);
      const head = Math.min(ARROW_HEAD, 1 + Math.hypot(x1 - x0, y1 - y0) / 2);
      context.strokeStyle = this.colour(isChosen ? 'accent' : 'message');
      context.lineWidth = isChosen ? 3 : 1;
      context.globalAlpha = isChosen ? 1 : 0.7;
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x1, y1);
      for (const side of [angle - 0.45, angle + 0.45]) {
        context.moveTo(x1, y1);
        context.lineTo(x1 - head * Math.cos(side), y1 - head * Math.sin(side));
      }
      context.stroke();
    }
    context.restore();
  }

  outline() {
    const { row, span, scroll } = this.view;
    const x = this.x(span.track.start[span.index]);
    this.context.strokeStyle = this.colour('text');
    this.context.lineWidth = 2;
    this.context.strokeRect(x, AXIS_HEIGHT + row.top - scroll,
      Math.max(1, this.x(span.track.end[span.index]) - x), row.height - 1);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @returns {{arrows: Arrow[], inView: number}} The messages, as from placeMessages.
 */
function paintTimeline(canvas, view) {
  canvas.width = Math.round(view.width * devicePixelRatio);
  canvas.height = Math.round(view.height * devicePixelRatio);
  const painter = new Painter(canvas, view);
  const ticks = painter.ticks();
  for (const { x } of ticks) painter.fill('line', x, 0, 1, view.height, 0.5);
  for (const row of view.rows) {
    if (row.top + row.height > view.scroll && row.top < view.scroll + view.height) painter.row(row);
  }
  const placed = view.hasMessages
    ? placeMessages(view, (time) => painter.unclampedX(time), AXIS_HEIGHT)
    : { arrows: [], inView: 0 };
  painter.arrows(placed.arrows);
  if (view.span) painter.outline();
  painter.fill('raised', 0, 0, view.width, AXIS_HEIGHT);
  for (const { x, text } of ticks) {
    painter.fill('muted', x, AXIS_HEIGHT - 6, 1, 6);
    if (x + 7 * text.length > view.width) break;
    painter.write('muted', text, x + 4, AXIS_HEIGHT / 2, 105);
  }
  return placed;
}

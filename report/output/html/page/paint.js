/* Paints the visible part of the timeline. */
/* global format, clamp, firstEndingAfter, colourOf, threadTitle, placeMessages */
/* global marksOf */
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
 * @property {?Span} span The chosen one in that row.
 * @property {?number} moment The time that has been chosen, which holds for all rows.
 * @property {?Message} message The chosen one.
 * @property {boolean} hasMessages Whether they are drawn.
 */

const AXIS_HEIGHT = 24;
const GUTTER = 112;
const ARROW_HEAD = 6;
const THIN_ROW = 6;
const NARROWEST_CAPTION = 48;
const LOWEST_CAPTION = 12;

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {View} view
   */
  constructor(canvas, view) {
    this.view = view;
    this.style = getComputedStyle(canvas);
    this.colours = new Map();
    /** @type {Map<Row, Mark[]>} */
    this.marks = new Map();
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

  /** Paler where intervals fill only part of the time. */
  intervals(row, marks, y) {
    const height = row.height < THIN_ROW ? row.height : row.height - 1;
    const captions = [];
    for (const { x, width, span: { track, index }, filled } of marks) {
      const { caption, colour } = colourOf(row, Math.round(track.value[index]));
      this.fill(colour, GUTTER + x, y, width, height, clamp(0.35 + filled, 0, 1));
      const isSample = row.layer === 'samples';
      const isExact = track.count[index] === 1;
      if (isExact && width > 4 && !isSample && track.start[index] > this.view.from) {
        this.fill('on-colour', GUTTER + x, y, 1, height, 0.3);
      }
      const last = captions[captions.length - 1];
      if (isSample && last && last.caption === caption && last.end === x) last.end += width;
      else if (isExact || isSample) captions.push({ caption, x, end: x + width });
    }
    for (const { caption, x, end } of height < LOWEST_CAPTION ? [] : captions) {
      if (end - x < NARROWEST_CAPTION) continue;
      this.write('on-colour', caption, GUTTER + x + 4, y + height / 2 + 0.5, end - x - 8);
    }
  }

  /** Each pixel reaches from the least to the greatest of all its values. */
  plot(row, marks, y) {
    const { least, most, unit } = row.series;
    const [track] = row.tracks;
    const level = (value) => y + 3 + (row.height - 6) * (1 - (value - least) / (most - least || 1));
    const timeAt = (x) => this.view.from + x / this.scale;
    for (const { x, width, span: { index } } of marks) {
      for (let pixel = x; pixel < x + width; pixel++) {
        let [low, high] = [track.least[index], track.most[index]];
        let i = firstEndingAfter(track, timeAt(pixel));
        for (; track.start[i] < timeAt(pixel + 1); i++) {
          low = Math.min(low, track.least[i]);
          high = Math.max(high, track.most[i]);
        }
        this.fill('metric', GUTTER + pixel, level(high), 1, level(0) - level(high), 0.25);
        this.fill('metric', GUTTER + pixel, level(high) - 1, 1, level(low) - level(high) + 2);
      }
    }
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
    const marks = marksOf(row, this.view.from, 1 / this.scale, width - GUTTER);
    this.marks.set(row, marks);
    if (row.layer === 'metrics') this.plot(row, marks, y);
    else this.intervals(row, marks, y);
  }

  /** @returns {{x: number, text: string}[]} */
  ticks() {
    const { from, to } = this.view;
    const least = Math.max(1, 110 / this.scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      ticks.push({ x: Math.round(this.x(time)), text: `${format.instant(time, step)} s` });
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
    const { start, end } = span.track;
    if (end[span.index] < this.view.from || start[span.index] > this.view.to) return;
    const x = this.x(start[span.index]);
    this.context.strokeStyle = this.colour('text');
    this.context.lineWidth = 2;
    this.context.strokeRect(x, AXIS_HEIGHT + row.top - scroll,
      Math.max(1, this.x(end[span.index]) - x), row.height - 1);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @returns {{marks: Map<Row, Mark[]>, arrows: Arrow[], inView: number}} What is drawn.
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
  return { ...placed, marks: painter.marks };
}

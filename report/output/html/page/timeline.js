/* The timeline: which rows and which time are in view, and what has been chosen. */
/* global report, byId, element, format, clamp, hideTip, plural */
/* global LAYERS, layOut, layOutCompactly, rankCount, AXIS_HEIGHT, GUTTER, paintTimeline */
/* global messages, describeShownMessages */
/* exported Timeline */

const SHORTEST_VIEW = 100;
/** From so many ranks on, the timeline starts with one line for each thread. */
const MANY_RANKS = 32;

class Timeline {
  constructor() {
    this.box = byId('timeline-view');
    this.canvas = this.box.querySelector('canvas');
    this.end = Math.max(report.to, report.from + SHORTEST_VIEW);
    /** @type {View} */
    this.view = { from: report.from, to: this.end, rows: [], row: null, span: null, moment: null };
    /** @type {?number} The pointer's x, while it is over the rows. */
    this.pointedAt = null;
    byId('compact-choice').hidden = rankCount < 2;
    byId('compact').checked = rankCount >= MANY_RANKS;
    byId('message-help').hidden = !messages.length;
    this.addLegend();
    this.arrange();
    this.mentionHelpers();
    this.addNotice();
    this.box.addEventListener('scroll', () => this.paint());
    this.box.addEventListener('blur', hideTip);
    byId('thread-filter').addEventListener('input', () => this.arrange());
    byId('compact').addEventListener('change', () => this.arrange());
    byId('legend').addEventListener('change', () => this.arrange());
    byId('zoom-in').addEventListener('click', () => this.zoom(0.5));
    byId('zoom-out').addEventListener('click', () => this.zoom(2));
    byId('zoom-all').addEventListener('click', () => this.show(0, Infinity));
    // After Back, a browser may fill in the controls without an event.
    addEventListener('pageshow', () => setTimeout(() => this.arrange()));
    new ResizeObserver(() => this.paint()).observe(this.box);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.paint());
  }

  /** The controls alone hold the choice of rows. */
  arrange() {
    const { view } = this;
    const hidden = new Set([...byId('legend').querySelectorAll('input:not(:checked)')].map(
      (toggle) => toggle.name));
    const filter = byId('thread-filter').value;
    view.rows = (byId('compact').checked ? layOutCompactly : layOut)(hidden, filter);
    view.hasMessages = messages.length > 0 && !hidden.has('messages');
    if (!view.rows.includes(view.row)) this.choose(null, null, view.moment);
    byId('no-rows').hidden = view.rows.length > 0 || !filter.trim();
    byId('no-rows').textContent = `No thread or rank matches “${filter.trim()}”.`;
    const last = view.rows[view.rows.length - 1] || { top: 0, height: 0 };
    this.box.firstElementChild.style.height = `${AXIS_HEIGHT + last.top + last.height + 6}px`;
    this.paint();
  }

  addLegend() {
    const present = new Set(layOut(new Set(), '').map((row) => row.layer));
    if (messages.length) present.add('messages');
    for (const [name, { title, key }] of Object.entries(LAYERS)) {
      if (!present.has(name)) continue;
      const toggle = Object.assign(element('input'), { type: 'checkbox', checked: true, name });
      const swatches = key.map((colour) => {
        const swatch = element('span.swatch', key.length > 1 ? colour : '');
        swatch.style.setProperty('--colour', `var(--${colour})`);
        return swatch;
      });
      byId('legend').append(element('span', element('label', toggle, title), ...swatches));
    }
  }

  mentionHelpers() {
    const count = report.timeline.omitted_helpers;
    byId('helpers').hidden = !count;
    byId('helpers').textContent = `The timeline leaves out ${plural(count, 'thread')}
      that MPI has started for itself.`;
  }

  addNotice() {
    const { grain, omitted_threads, omitted_series, omitted_regions } = report.timeline;
    const sentences = [
      grain && `This timeline is aggregated: on its busiest rows, neighbouring events are merged
        into blocks of up to ${format.ns(grain)}.`,
      omitted_threads && `It leaves out the last ${plural(omitted_threads, 'thread')}.`,
      omitted_series && `It leaves out ${format.count(omitted_series)} metric series.`,
      omitted_regions && `It leaves out ${plural(omitted_regions, 'deeply nested region')}.`,
    ].filter(Boolean);
    if (!sentences.length) return;
    byId('aggregated').hidden = false;
    byId('aggregated').append(`${sentences.join(' ')} The findings and tables count every event.
      For detail, run lo2s-report again with `, element('code', '--thread TID'),
    ', or for the time in view with ', this.flags = element('code'), '.');
    this.paint();
  }

  paint() {
    const { view, box } = this;
    view.width = Math.max(box.clientWidth, 2 * GUTTER);
    view.height = box.clientHeight;
    view.scroll = box.scrollTop;
    this.canvas.style.height = `${view.height}px`;
    this.drawn = paintTimeline(this.canvas, view);
    this.placeCursor();
    const { arrows, inView } = this.drawn;
    byId('thinned').textContent = describeShownMessages(arrows.length, inView);
    byId('thinned').hidden = !byId('thinned').textContent;
    const length = view.to - view.from;
    const [from, to] = [view.from, view.to].map(
      (time) => format.instant(time, Math.min(length / 1000, 1e6)));
    byId('range').textContent = `${from} to ${to} s (${format.ns(length)})`;
    if (this.flags) this.flags.textContent = `--from ${from} --to ${to}`;
  }

  /** Nanoseconds. */
  get perPixel() {
    return (this.view.to - this.view.from) / (this.view.width - GUTTER);
  }

  /** @param {number} x On the canvas. */
  timeAt(x) {
    return this.view.from + Math.max(0, x - GUTTER) * this.perPixel;
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + (time - this.view.from) / this.perPixel;
  }

  /** The line follows the pointer, and otherwise marks the chosen moment. */
  placeCursor() {
    const { moment, width } = this.view;
    const cursor = byId('cursor');
    const x = this.pointedAt === null && moment !== null ? this.xOf(moment) : this.pointedAt;
    cursor.hidden = x === null || x < GUTTER || x > width;
    if (cursor.hidden) return;
    cursor.style.left = `${x}px`;
    cursor.classList.toggle('is-late', x > (GUTTER + width) / 2);
    cursor.firstElementChild.textContent = `${format.instant(this.timeAt(x), this.perPixel)} s`;
  }

  /** @type {(row: ?Row, span: ?Span, moment: ?number, message?: Message) => void} */
  choose(row, span, moment, message = null) {
    Object.assign(this.view, { row, span, moment, message });
  }

  /** @returns {?number} The chosen moment, unless the view has left it. */
  momentInView() {
    const { from, to, moment } = this.view;
    return moment !== null && moment >= from && moment <= to ? moment : null;
  }

  /** @type {(from: number, length: number) => void} */
  show(from, length) {
    const fitting = clamp(length, SHORTEST_VIEW, this.end - report.from);
    this.view.from = clamp(from, report.from, this.end - fitting);
    this.view.to = this.view.from + fitting;
    hideTip();
    this.paint();
  }

  /** @type {(factor: number, fixedTime?: ?number) => void} */
  zoom(factor, fixedTime = this.momentInView()) {
    const { from, to } = this.view;
    const fixed = fixedTime === null ? (from + to) / 2 : fixedTime;
    const length = Math.max((to - from) * factor, SHORTEST_VIEW);
    this.show(fixed - (fixed - from) * length / (to - from), length);
  }

  /** @param {number} share Of the visible time. */
  pan(share) {
    const { from, to } = this.view;
    this.show(from + (to - from) * share, to - from);
  }

  /** @param {?Span} span */
  zoomTo(span) {
    if (!span) return;
    const length = span.track.end[span.index] - span.track.start[span.index];
    this.show(span.track.start[span.index] - length / 10, length * 1.2);
  }
}

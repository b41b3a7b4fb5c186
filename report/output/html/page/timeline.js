/* The timeline's controls: pointer, wheel, keys and legend. */
/* global report, byId, element, format, clamp, showTip, hideTip, plural */
/* global LAYERS, layOut, firstEndingAfter, describeSpan, AXIS_HEIGHT, GUTTER, paintTimeline */
/* global layOutCompactly, threadTitle */
/* global messages, arrowNear, describeMessage, describeShownMessages */
/* exported Timeline */

const SHORTEST_VIEW = 100;
const POINTER_REACH = 2;
/** From so many ranks on, the timeline starts with one line for each thread. */
const MANY_RANKS = 32;

class Timeline {
  constructor() {
    this.box = byId('timeline-view');
    this.canvas = this.box.querySelector('canvas');
    this.hiddenLayers = new Set();
    this.end = Math.max(report.to, report.from + SHORTEST_VIEW);
    /** @type {View} */
    this.view = { from: report.from, to: this.end, rows: [], row: null, span: null };
    byId('compact-choice').hidden = report.analysis.mpi.ranks < 2;
    byId('compact').checked = report.analysis.mpi.ranks >= MANY_RANKS;
    byId('message-help').hidden = !messages.length;
    this.arrange();
    this.addLegend();
    this.mentionHelpers();
    this.addNotice();
    this.listenToPointer();
    this.box.addEventListener('keydown', (event) => this.onKey(event));
    this.box.addEventListener('scroll', () => this.paint());
    this.box.addEventListener('blur', hideTip);
    byId('thread-filter').addEventListener('input', () => this.arrange());
    byId('compact').addEventListener('change', () => this.arrange());
    byId('zoom-in').addEventListener('click', () => this.zoom(0.5));
    byId('zoom-out').addEventListener('click', () => this.zoom(2));
    byId('zoom-all').addEventListener('click', () => this.show(0, Infinity));
    new ResizeObserver(() => this.paint()).observe(this.box);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.paint());
  }

  arrange() {
    const filter = byId('thread-filter').value.trim().toLowerCase();
    const rows = (byId('compact').checked ? layOutCompactly : layOut)(this.hiddenLayers, filter);
    const hasMessages = messages.length > 0 && !this.hiddenLayers.has('messages');
    Object.assign(this.view, { rows, hasMessages, row: null, span: null, message: null });
    const last = rows[rows.length - 1] || { top: 0, height: 0 };
    this.box.firstElementChild.style.height = `${AXIS_HEIGHT + last.top + last.height + 6}px`;
    this.paint();
  }

  addLegend() {
    const present = new Set(layOut(this.hiddenLayers, '').map((row) => row.layer));
    if (messages.length) present.add('messages');
    for (const [layer, { title, key }] of Object.entries(LAYERS)) {
      if (!present.has(layer)) continue;
      const toggle = Object.assign(element('input'), { type: 'checkbox', checked: true });
      toggle.addEventListener('change', () => {
        if (!this.hiddenLayers.delete(layer)) this.hiddenLayers.add(layer);
        this.arrange();
      });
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
    const { arrows, inView } = paintTimeline(this.canvas, view);
    this.arrows = arrows;
    byId('thinned').textContent = describeShownMessages(arrows.length, inView);
    byId('thinned').hidden = !byId('thinned').textContent;
    const digits = clamp(12 - Math.floor(Math.log10(view.to - view.from)), 3, 9);
    const [from, to] = [view.from, view.to].map((time) => (time / 1e9).toFixed(digits));
    byId('range').textContent = `${from} to ${to} s (${format.ns(view.to - view.from)})`;
    if (this.flags) this.flags.textContent = `--from ${from} --to ${to}`;
  }

  /** @type {(from: number, length: number) => void} */
  show(from, length) {
    const fitting = clamp(length, SHORTEST_VIEW, this.end - report.from);
    this.view.from = clamp(from, report.from, this.end - fitting);
    this.view.to = this.view.from + fitting;
    hideTip();
    this.paint();
  }

  /** @type {(factor: number, fixedTime?: number) => void} */
  zoom(factor, fixedTime = (this.view.from + this.view.to) / 2) {
    const { from, to } = this.view;
    const length = Math.max((to - from) * factor, SHORTEST_VIEW);
    this.show(fixedTime - (fixedTime - from) * length / (to - from), length);
  }

  /** @param {number} share Of the visible time. */
  pan(share) {
    const { from, to } = this.view;
    this.show(from + (to - from) * share, to - from);
  }

  /** @param {?{track: Track, index: number}} span */
  zoomTo(span) {
    if (!span) return;
    const length = span.track.end[span.index] - span.track.start[span.index];
    this.show(span.track.start[span.index] - length / 10, length * 1.2);
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const { from, to, width, scroll, rows } = this.view;
    const perPixel = (to - from) / (width - GUTTER);
    const time = from + Math.max(0, event.offsetX - GUTTER) * perPixel;
    const y = event.offsetY + scroll - AXIS_HEIGHT;
    const row = event.offsetY > AXIS_HEIGHT && rows.find((r) => y >= r.top && y < r.top + r.height);
    if (!row || event.offsetX < GUTTER) return { time, row };
    for (const reach of [0, POINTER_REACH * perPixel]) {
      for (const track of row.tracks) {
        const index = firstEndingAfter(track, time - reach);
        if (track.start[index] <= time + reach) return { time, row, span: { track, index } };
      }
    }
    return { time, row };
  }

  listenToPointer() {
    const { canvas, view } = this;
    let dragX = null;
    canvas.addEventListener('pointerdown', (event) => {
      if (event.button) return;
      dragX = event.clientX;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('lostpointercapture', () => { dragX = null; });
    canvas.addEventListener('pointerleave', hideTip);
    canvas.addEventListener('pointermove', (event) => {
      if (dragX !== null) {
        this.pan((dragX - event.clientX) / (view.width - GUTTER));
        dragX = event.clientX;
        return;
      }
      const { row, span } = this.locate(event);
      const arrow = event.offsetY > AXIS_HEIGHT && event.offsetX >= GUTTER
        && arrowNear(this.arrows, event.offsetX, event.offsetY);
      const tell = (lines) => showTip(lines, event.clientX, event.clientY);
      if (arrow) tell(describeMessage(arrow.message));
      else if (span) tell(describeSpan(row, span.track, span.index));
      else if (row && row.series) tell([row.title]);
      else hideTip();
    });
    canvas.addEventListener('dblclick', (event) => this.zoomTo(this.locate(event).span));
    canvas.addEventListener('wheel', (event) => {
      const pixels = event.deltaMode ? 30 : 1;
      if (event.ctrlKey || event.metaKey) {
        this.zoom(2 ** clamp(event.deltaY * pixels / 120, -1, 1), this.locate(event).time);
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.pan(event.deltaX * pixels / view.width);
      } else {
        return;
      }
      event.preventDefault();
    }, { passive: false });
  }

  /** @param {number} direction 1 or -1 */
  stepRow(direction) {
    const { view, box } = this;
    const rows = view.rows.filter((row) => row.tracks.length);
    const row = rows[clamp(rows.indexOf(view.row) + direction, 0, rows.length - 1)];
    if (!row) return;
    Object.assign(view, { row, span: null, message: null });
    const lowest = row.top + row.height + AXIS_HEIGHT - view.height;
    box.scrollTop = clamp(box.scrollTop, lowest, row.top - AXIS_HEIGHT);
    byId('spoken').textContent = `${threadTitle(row.owner)}, ${row.title || 'inner regions'}`;
    hideTip();
    this.paint();
  }

  /** @param {number} direction 1 or -1 */
  stepSpan(direction) {
    const { view } = this;
    if (!view.row) this.stepRow(1);
    if (!view.row) return;
    const startOf = ({ track, index }) => track.start[index];
    const edge = direction > 0 ? view.from : view.to;
    const time = view.span ? startOf(view.span) : edge;
    const [span] = view.row.tracks.map((track) => {
      if (view.span && view.span.track === track) {
        return { track, index: view.span.index + direction };
      }
      return { track, index: firstEndingAfter(track, time + 1) - (direction < 0) };
    }).filter((next) => startOf(next) !== undefined)
      .sort((a, b) => direction * (startOf(a) - startOf(b)));
    if (!span) return;
    Object.assign(view, { span, message: null });
    this.reveal(startOf(span), span.track.end[span.index],
      describeSpan(view.row, span.track, span.index));
  }

  /** @param {number} direction 1 or -1 */
  stepMessage(direction) {
    const { view } = this;
    if (!view.row) this.stepRow(1);
    if (!view.row || !view.hasMessages) return;
    const { owner } = view.row;
    const own = messages.filter(({ sender, receiver }) => sender === owner || receiver === owner);
    if (direction < 0) own.reverse();
    const message = view.message ? own[own.indexOf(view.message) + 1]
      : own.find(({ sent, received }) => (direction > 0 ? received >= view.from : sent <= view.to));
    if (!message) return;
    Object.assign(view, { message, span: null });
    this.reveal(message.sent, message.received, describeMessage(message));
  }

  /**
   * Brings what the keys have chosen into view, and describes it at the chosen row.
   * @type {(start: number, end: number, lines: string[]) => void}
   */
  reveal(start, end, lines) {
    const { view } = this;
    const length = view.to - view.from;
    this.show(start < view.to && end > view.from ? view.from : start - length / 2, length);
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = GUTTER + Math.max(0, start - view.from) / length * (view.width - GUTTER);
    showTip(lines, left + x, top + AXIS_HEIGHT + view.row.top - view.scroll + 4);
    byId('spoken').textContent = lines.filter(Boolean).join(', ');
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const action = {
      '+': () => this.zoom(0.5),
      '=': () => this.zoom(0.5),
      '-': () => this.zoom(2),
      0: () => this.show(0, Infinity),
      ArrowLeft: () => this.pan(-0.2),
      ArrowRight: () => this.pan(0.2),
      ArrowUp: () => this.stepRow(-1),
      ArrowDown: () => this.stepRow(1),
      n: () => this.stepSpan(1),
      p: () => this.stepSpan(-1),
      m: () => this.stepMessage(1),
      M: () => this.stepMessage(-1),
      Enter: () => this.zoomTo(this.view.span),
      Escape: hideTip,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
